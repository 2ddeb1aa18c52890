/** What the library reports. */
export class KerberosError extends Error {
  /** Its number in the library's table. Those below 128 are the protocol's, of RFC 4120. */
  readonly code: number;

  constructor(code: number, message: string) {
    super(message);
    this.code = code;
  }
}
