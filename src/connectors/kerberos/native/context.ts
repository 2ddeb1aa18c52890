import { randomUUID } from "node:crypto";
import { KerberosError } from "../error.ts";
import type { KeytabEntry } from "../keytab.ts";
import type { Library, NativeFunction, Pointer } from "./library.ts";

const ERROR_TABLE_BASE = -1765328384;

export const errorOf = (status: number, message: string): KerberosError =>
  new KerberosError((status | 0) - ERROR_TABLE_BASE, message);

/** The library keeps what is in memory by name, for the whole process. A random one keeps Connections apart. */
export const memoryName = (): string => `MEMORY:${randomUUID()}`;

/** The library would read a backslash as an escape, and a NUL as the end. */
export const escapedName = (principal: string): string => principal.replaceAll("\\", "\\\\").replaceAll("\0", "\\0");

export const bytesIn = (value: Buffer): { length: number; value: Buffer } => ({ length: value.length, value });

/** A krb5_context, and all that was allocated in it. It reads no file and opens no socket. */
export class KerberosContext implements Disposable {
  readonly library: Library;
  readonly #allocated = new DisposableStack();
  readonly #context: Pointer;

  constructor(library: Library) {
    const context = [0n];
    this.library = library;
    this.#check(library.initContext(library.profile, 0, context));
    this.#context = context[0] ?? 0n;
    this.freeLater(library.krb5.freeContext);
  }

  call(run: NativeFunction, ...args: unknown[]): void {
    this.#check(run(this.#context, ...args));
  }

  freeLater(free: NativeFunction, ...args: unknown[]): void {
    this.#allocated.defer(() => void free(this.#context, ...args));
  }

  /** For a function whose last parameter receives a new handle. */
  create(run: NativeFunction, free: NativeFunction, ...args: unknown[]): Pointer {
    const handle: [Pointer] = [0n];
    this.call(run, ...args, handle);
    this.freeLater(free, handle[0]);
    return handle[0];
  }

  principal(name: string): Pointer {
    return this.create(this.library.krb5.parseName, this.library.krb5.freePrincipal, escapedName(name));
  }

  keytab(entries: KeytabEntry[]): Pointer {
    const { ktResolve, ktClose, ktAddEntry } = this.library.krb5;
    const keytab = this.create(ktResolve, ktClose, memoryName());
    for (const { principal, version, type, bytes } of entries) {
      this.call(ktAddEntry, keytab, {
        principal: this.principal(principal),
        version,
        key: { type, ...bytesIn(bytes) },
      });
    }
    return keytab;
  }

  /** An empty credential cache. */
  cache(client: Pointer, name = memoryName()): Pointer {
    const { ccResolve, ccDestroy, ccInitialize } = this.library.krb5;
    const cache = this.create(ccResolve, ccDestroy, name);
    this.call(ccInitialize, cache, client);
    return cache;
  }

  #check(status: number): void {
    if (status !== 0) throw errorOf(status, this.library.errorMessage(status));
  }

  [Symbol.dispose](): void {
    this.#allocated.dispose();
  }
}
