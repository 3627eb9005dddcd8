import type { FrameSymbol } from "../api/types";
import { baseName } from "../format/words";

/** The name, after a mark in its class's colour and before its file or binary. */
export function FunctionName({ symbol, group }: { symbol: FrameSymbol; group?: string }) {
  const place = baseName(symbol.file || symbol.binary);
  return (
    <span className="function" title={[symbol.name, group, symbol.file || symbol.binary].filter(Boolean).join("\n")}>
      <span className={`class-mark ${symbol.class}`} />
      <span className="clip">
        <span className="function-name">{symbol.name}</span> <span className="hint">{group ?? place}</span>
      </span>
    </span>
  );
}
