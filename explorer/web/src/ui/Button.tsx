import type { LucideIcon } from "lucide-react";
import type { ComponentProps } from "react";

export interface ButtonProps extends ComponentProps<"button"> {
  icon?: LucideIcon;
  kind?: "plain" | "primary" | "quiet" | "warning";
  /** The name of a button that shows only its icon. */
  label?: string;
}

export function Button({ icon: Icon, kind = "plain", label, children, ...rest }: ButtonProps) {
  return (
    <button
      type="button"
      className={`button ${kind} ${children ? "" : "bare"}`}
      aria-label={label}
      title={label}
      {...rest}
    >
      {Icon && <Icon aria-hidden />}
      {children}
    </button>
  );
}
