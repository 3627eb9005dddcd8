import { Moon, Sun } from "lucide-react";
import { chooseTheme, useTheme } from "../state/theme";
import { Button } from "../ui/Button";

export function ThemeButton() {
  const other = useTheme() === "dark" ? "light" : "dark";
  return (
    <Button
      kind="quiet"
      icon={other === "dark" ? Moon : Sun}
      label={`Use the ${other} theme`}
      onClick={() => chooseTheme(other)}
    />
  );
}
