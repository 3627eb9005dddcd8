/** What tests/cluster/test_explorer_page.py has set up. */
export function given(
  name: "NAMESPACE" | "OTHER_NAMESPACE" | "NODE_IP" | "EXPLORER_URL" | "VIEWER_TOKEN" | "EDITOR_TOKEN",
): string {
  const value = process.env[name];
  if (value === undefined) throw new Error(`${name} is not set: run these through tests/cluster/test_explorer_page.py`);
  return value;
}
