export class ApiError extends Error {
  constructor(
    /** 0 if the server did not answer. */
    readonly status: number,
    readonly reason: string,
    message: string,
    readonly remedy: string,
  ) {
    super(message);
  }
}

export const hasReason = (error: Error | undefined, reason: string) =>
  error instanceof ApiError && error.reason === reason;

/** Asking again would not mend it. */
export const isRefusal = (error: Error) => error instanceof ApiError && error.status >= 400 && error.status < 500;
