import { keepPreviousData, QueryClient, queryOptions, useQuery } from "@tanstack/react-query";
import { ask, type JsonRoute, type ReplyOf, type RequestOf } from "./client";
import { ApiError, isRefusal } from "./error";
import type { Progress } from "./types";

const isBusy = (error: Error) => error instanceof ApiError && error.status === 503;

export const queryClient = new QueryClient({
  defaultOptions: {
    queries: {
      staleTime: Infinity,
      gcTime: 60_000,
      // The server is often on loopback, where it does not matter that the browser is offline.
      networkMode: "always",
      structuralSharing: false,
      retry: (failures, error) => isBusy(error) && failures < 3,
    },
    mutations: { networkMode: "always" },
  },
});

/** Asks again for whatever is on screen. */
export function refresh(): void {
  void queryClient.invalidateQueries({}, { cancelRefetch: false });
}

/** After a change, which an answer that is on its way may not show. */
export const refreshChanged = (route: JsonRoute) => void queryClient.invalidateQueries({ queryKey: [route] });

interface Options {
  enabled?: boolean;
  /** Asks again after so many milliseconds. */
  every?: number;
  /** Shows nothing, rather than the last answer, while a new question is out. */
  blankBetween?: boolean;
}

/** The server holds a request until it has news, so this only leaves the page time to draw. */
const PROGRESS_PAUSE_MS = 100;

export function apiQuery<Route extends JsonRoute>(route: Route, body: RequestOf<Route>, options: Options = {}) {
  return queryOptions({
    queryKey: [route, body],
    queryFn: ({ signal }) => ask(route, body, signal),
    enabled: options.enabled ?? true,
    placeholderData: options.blankBetween ? undefined : keepPreviousData,
    refetchInterval: ({ state }) =>
      state.data?.progress && !state.error ? PROGRESS_PAUSE_MS : (options.every ?? false),
    ...(options.every && { staleTime: 0 }),
  });
}

export interface Remote<Reply> {
  reply?: Reply;
  progress?: Progress;
  error?: Error;
  /** Asking again has failed, and the reply is the last that came. */
  refreshError?: Error;
  /** The reply is partial, or answers an earlier question. */
  pending: boolean;
  retry: () => void;
}

export function useApi<Route extends JsonRoute>(
  route: Route,
  body: RequestOf<Route>,
  options?: Options,
): Remote<ReplyOf<Route>> {
  const { data, error, isLoading, isPlaceholderData, refetch } = useQuery(apiQuery(route, body, options));
  const keepsReply = error && data?.reply !== undefined && !data.progress && !isRefusal(error);
  return {
    reply: data?.reply,
    progress: data?.progress,
    [keepsReply ? "refreshError" : "error"]: error ?? undefined,
    pending: !error && (isLoading || isPlaceholderData || data?.progress !== undefined),
    retry: () => void refetch(),
  };
}
