import { formatShare, formatValue } from "../format/units";

/** A value and its share, over a bar of that length. The bar is a background, which costs the browser no layer. */
export function ShareCell({ value, share, unit }: { value: number; share: number; unit: string }) {
  return (
    <td
      className={`number share ${value === 0 ? "zero" : ""}`}
      style={{ backgroundSize: `calc((100% - 8px) * ${Math.min(share, 1)}) 18px` }}
    >
      {formatValue(value, unit)} <span className="percent">{formatShare(share)}</span>
    </td>
  );
}
