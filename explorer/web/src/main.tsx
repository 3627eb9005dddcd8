import "uplot/dist/uPlot.min.css";
import "./styles/shared.css";
import "./styles/chart.css";
import "./styles/filters.css";
import "./styles/cluster.css";
import { QueryClientProvider } from "@tanstack/react-query";
import { queryClient } from "./api/queries";
import { takeTokenFromAddress, useToken } from "./api/token";
import { App } from "./shell/App";
import { mount } from "./shell/mount";
import { followHistory } from "./state/store";

takeTokenFromAddress();
addEventListener("hashchange", takeTokenFromAddress);
// What one user was told must not show for the next.
useToken.subscribe(({ refusal }) => {
  if (!refusal) queryClient.clear();
});
followHistory();

void mount(
  <QueryClientProvider client={queryClient}>
    <App />
  </QueryClientProvider>,
);
