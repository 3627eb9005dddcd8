import { LogOut, Plus } from "lucide-react";
import { setToken, useToken } from "../api/token";
import { NamespacePicker } from "../cluster/NamespacePicker";
import { useInfo } from "../state/context";
import type { Choices } from "../state/state";
import { freshState } from "../state/store";
import { Button } from "../ui/Button";
import { Help } from "./Help";
import { Link } from "./Link";
import { Logo } from "./Logo";
import { SavedViews } from "./SavedViews";
import { ThemeButton } from "./ThemeButton";

export function TopBar({ page }: Pick<Choices, "page">) {
  const { mode, user, context } = useInfo();
  const hasToken = useToken((state) => state.token !== "");
  const link = (to: Choices["page"]) => ({
    to: freshState({ page: to }),
    "aria-current": page === to && ("page" as const),
  });
  return (
    <header className="top-bar">
      <Logo />
      {mode !== "files" && (
        <>
          <NamespacePicker page={page} />
          <nav aria-label="Pages">
            <Link {...link("sessions")}>Sessions</Link>
            <Link {...link("services")}>Services</Link>
            <Link {...link("new")}>
              <Plus aria-hidden /> New profile
            </Link>
          </nav>
        </>
      )}
      <span className="grow" />
      <span className="hint clip">{user || context}</span>
      <SavedViews />
      <Help />
      <ThemeButton />
      {mode === "shared" && hasToken && (
        <Button kind="quiet" icon={LogOut} label="Sign out" onClick={() => setToken("")} />
      )}
    </header>
  );
}
