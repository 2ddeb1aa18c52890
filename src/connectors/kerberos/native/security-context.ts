import { bytesIn, errorOf, escapedName, KerberosContext, memoryName } from "./context.ts";
import type { Library, NativeFunction, Pointer } from "./library.ts";
import type { Ticket } from "./tickets.ts";

const oid = (hex: string): ReturnType<typeof bytesIn> => bytesIn(Buffer.from(hex, "hex"));
const [KERBEROS, SPNEGO] = [oid("2a864886f712010202"), oid("2b0601050502")];
const PRINCIPAL_NAME = oid("2a864886f71201020201");
const setOf = (elements: object): object => ({ count: 1, elements });
const [INITIATE, CONTINUE_NEEDED] = [1, 1];
/** The major status that leaves the cause to the minor one. */
const FAILURE = 13 << 16;
const STATUS = { major: 1, minor: 2 };

/** Neither delegates our credentials. SASL asks for mutual authentication, replay and sequence checks, and both layers. */
const USES = { http: { mechanism: SPNEGO, flags: 0 }, sasl: { mechanism: KERBEROS, flags: 2 | 4 | 8 | 16 | 32 } };
export type Use = keyof typeof USES;

/** A GSSAPI security context. It is given the one ticket and no key, so the library never turns to a KDC by itself. */
export class SecurityContext implements Disposable {
  readonly #library: Library;
  readonly #use: (typeof USES)[Use];
  readonly #allocated: DisposableStack;
  readonly #name: [Pointer | null] = [null];
  readonly #credential: [Pointer | null] = [null];
  readonly #context: [Pointer | null] = [null];

  constructor(library: Library, ticket: Ticket, use: Use) {
    const { gss, krb5 } = library;
    this.#library = library;
    this.#use = USES[use];
    using allocated = new DisposableStack();
    const kerberos = allocated.use(new KerberosContext(library));
    const [client, server, cache] = [
      kerberos.principal(ticket.client),
      kerberos.principal(ticket.server),
      memoryName(),
    ];
    kerberos.call(krb5.ccStoreCred, kerberos.cache(client, cache), { ...ticket, client, server });
    allocated.defer(() => {
      gss.deleteSecContext([0], this.#context, null);
      gss.releaseCred([0], this.#credential);
      gss.releaseName([0], this.#name);
    });

    this.#call(gss.importName, bytesIn(Buffer.from(escapedName(ticket.server))), PRINCIPAL_NAME, this.#name);
    const [mechanisms, store] = [setOf(this.#use.mechanism), setOf({ key: "ccache", value: cache })];
    this.#call(gss.acquireCredFrom, null, 0, mechanisms, INITIATE, store, this.#credential, null, null);
    if (this.#use.mechanism === SPNEGO) this.#call(gss.setNegMechs, this.#credential[0], setOf(KERBEROS));
    this.#allocated = allocated.move();
  }

  /** Takes the server's last token, and gives the next one for it. */
  step(reply: Buffer): { token: Buffer; isEstablished: boolean } {
    const [{ mechanism, flags }, [credential], [name]] = [this.#use, this.#credential, this.#name];
    const args = [credential, this.#context, name, mechanism, flags, 0, null, bytesIn(reply), null];
    let status = CONTINUE_NEEDED;
    const token = this.#output(
      (output) => (status = this.#call(this.#library.gss.initSecContext, ...args, output, null, null)),
    );
    return { token, isEstablished: status !== CONTINUE_NEEDED };
  }

  /** Signs a message, and may encrypt it too. */
  wrap(message: Buffer, encrypts: boolean): Buffer {
    const args = [this.#context[0], Number(encrypts), 0, bytesIn(message), [0]];
    return this.#output((output) => this.#call(this.#library.gss.wrap, ...args, output));
  }

  /** Throws if the message was altered, repeated or reordered. */
  unwrap(wrapped: Buffer, mustBeEncrypted: boolean): Buffer {
    return this.#output((output) => {
      const isEncrypted = [0];
      this.#call(this.#library.gss.unwrap, this.#context[0], bytesIn(wrapped), output, isEncrypted, null);
      if (mustBeEncrypted && !isEncrypted[0]) throw new Error("its reply is not encrypted");
    });
  }

  #output(fill: (buffer: object) => unknown): Buffer {
    const buffer = {};
    try {
      fill(buffer);
      return this.#library.copy(buffer);
    } finally {
      this.#library.gss.releaseBuffer([0], buffer);
    }
  }

  #call(run: NativeFunction, ...args: unknown[]): number {
    const minor: [number] = [0];
    const major = run(minor, ...args);
    if (major <= CONTINUE_NEEDED) return major;
    const [status, type] = major === FAILURE ? [minor[0], STATUS.minor] : [major, STATUS.major];
    const text = this.#output((output) => this.#library.gss.displayStatus([0], status, type, null, [0], output));
    throw errorOf(status, text.toString());
  }

  [Symbol.dispose](): void {
    this.#allocated.dispose();
  }
}
