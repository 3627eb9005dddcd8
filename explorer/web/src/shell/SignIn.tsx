import { useState } from "react";
import { setToken, useToken } from "../api/token";
import { Button } from "../ui/Button";
import { ErrorLine } from "../ui/Notice";
import { Logo } from "./Logo";

export function SignIn({ refusal }: { refusal: Error }) {
  const triedOne = useToken((state) => state.token !== "");
  const [token, setText] = useState("");
  return (
    <main className="centred">
      <title>Sign in · podprof</title>
      <form
        className="card stack sign-in"
        onSubmit={(event) => {
          event.preventDefault();
          setToken(token.replace(/^\s*Bearer\s|^.*#token=|[^!-~]/g, ""));
        }}
      >
        <Logo />
        <h1>Sign in</h1>
        <p className="muted">
          A shared explorer takes a Kubernetes bearer token, and shows what its owner may read. For{" "}
          <code>podprof view</code>, open the address that it printed.
        </p>
        <label className="field">
          Token
          <input
            type="password"
            autoComplete="off"
            autoFocus
            required
            value={token}
            onChange={(event) => setText(event.target.value)}
          />
        </label>
        {triedOne && <ErrorLine error={refusal} />}
        <Button type="submit" kind="primary">
          Sign in
        </Button>
        <p className="hint">
          <code>kubectl create token ACCOUNT</code> prints one. It stays in this tab only.
        </p>
      </form>
    </main>
  );
}
