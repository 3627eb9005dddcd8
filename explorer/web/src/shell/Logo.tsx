export function Logo() {
  return (
    <span className="logo">
      <svg viewBox="0 0 20 20" aria-hidden>
        <rect x="1" y="2" width="18" height="4.5" rx="1" />
        <rect x="1" y="7.75" width="11" height="4.5" rx="1" />
        <rect x="1" y="13.5" width="6" height="4.5" rx="1" />
        <rect x="13.25" y="7.75" width="5.75" height="4.5" rx="1" fill="#8b95a5" />
      </svg>
      podprof
    </span>
  );
}
