import type { Swatch } from "./colours";

export function Legend({ swatches }: { swatches: Swatch[] }) {
  return (
    <ul className="legend" aria-label="Colours">
      {swatches.map(({ label, colour }) => (
        <li key={label}>
          <span className="swatch" style={{ background: colour }} />
          <span className="clip">{label}</span>
        </li>
      ))}
    </ul>
  );
}
