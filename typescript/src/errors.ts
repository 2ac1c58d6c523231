/** The server refused a request. `status` is the HTTP status, and the message names the cause. */
export class Refusal extends Error {
  override name = "Refusal";

  constructor(
    readonly status: number,
    detail: string,
    options?: ErrorOptions,
  ) {
    super(detail, options);
  }
}

/** The server did not answer, or cannot serve the request now. It may or may not have been carried out. */
export class Unreachable extends Refusal {
  override name = "Unreachable";
}
