import { Component, type ReactNode } from "react";
import { Button } from "../ui/Button";
import { ErrorNotice } from "../ui/Notice";

/** Shows a failure to draw, where React would leave an empty page. */
export class Crash extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  override render() {
    if (!this.state.error) return this.props.children;
    return (
      <ErrorNotice error={new Error(`the page could not be drawn: ${this.state.error.message}`)}>
        <Button onClick={() => location.assign(location.pathname)}>Start over</Button>
      </ErrorNotice>
    );
  }
}
