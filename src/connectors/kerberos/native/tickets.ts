// Gets tickets with the library's step functions, which make and read each message but leave the sending to us.
import type { KeytabEntry } from "../keytab.ts";
import { bytesIn, KerberosContext } from "./context.ts";
import type { Library, NativeFunction, Pointer } from "./library.ts";

const CONTINUE = 1;

/** The parts of a krb5_creds that outlive the context in which it was fetched. Times are in seconds. */
export interface Ticket {
  client: string;
  server: string;
  key: { type: number; length: number; value: Buffer };
  ticket: { length: number; value: Buffer };
  times: { auth: number; end: number };
  flags: number;
}

export interface TicketOrder {
  client: string;
  keys: KeytabEntry[];
  /** The principals, as `krbtgt/NEXT@REALM`, that lead from the client's realm to the server's. */
  trusts: string[];
  server: string;
}

/** A message for a realm's KDC. `wanted` is the principal that it asks a ticket for, unless it is of the login itself. */
export interface KdcRequest {
  realm: string;
  message: Buffer;
  wanted?: string;
}

type Exchange = Generator<KdcRequest, Ticket, Buffer>;

/** What it gives points into the library's memory. */
function* complete(
  context: KerberosContext,
  handle: Pointer,
  step: NativeFunction,
  get: NativeFunction,
  wanted?: string,
): Exchange {
  const { krb5, copy } = context.library;
  for (let reply: Buffer = Buffer.alloc(0); ;) {
    const [message, realm, flags] = [{}, {}, [0]];
    for (const data of [message, realm]) context.freeLater(krb5.freeData, data);
    context.call(step, handle, bytesIn(reply), message, realm, flags);
    if (flags[0] !== CONTINUE) break;
    reply = yield { realm: copy(realm).toString(), message: copy(message), wanted };
  }
  const creds = {} as Ticket;
  context.call(get, handle, creds);
  context.freeLater(krb5.freeCreds, creds);
  return creds;
}

function* fetchTicket(library: Library, { client, keys, trusts, server }: TicketOrder): Exchange {
  const { krb5, copy } = library;
  using context = new KerberosContext(library);
  const [principal, keytab] = [context.principal(client), context.keytab(keys)];
  const login = context.create(krb5.initCredsInit, krb5.initCredsFree, principal, null, null, 0, null);
  context.call(krb5.initCredsSetKeytab, login, keytab);
  const cache = context.cache(principal);
  context.call(krb5.ccStoreCred, cache, yield* complete(context, login, krb5.initCredsStep, krb5.initCredsGet));

  function fetch(wanted: string): Exchange {
    const names = { client: principal, server: context.principal(wanted) };
    const handle = context.create(krb5.tktCredsInit, krb5.tktCredsFree, cache, names, 0);
    return complete(context, handle, krb5.tktCredsStep, krb5.tktCredsGet, wanted);
  }
  // Each goes into the cache, where the library finds it for its request to the next realm.
  for (const trust of trusts) yield* fetch(trust);
  const { key, ticket, times, flags } = yield* fetch(server);
  return {
    client,
    server,
    key: { type: key.type, ...bytesIn(copy(key)) },
    ticket: bytesIn(copy(ticket)),
    times,
    flags,
  };
}

/** One login, and the requests that lead from it to a server's ticket. */
export class TicketExchange implements Disposable {
  readonly #steps: Exchange;

  constructor(library: Library, order: TicketOrder) {
    this.#steps = fetchTicket(library, order);
  }

  /** Takes the KDC's reply to the last request. */
  next(reply: Buffer): IteratorResult<KdcRequest, Ticket> {
    return this.#steps.next(reply);
  }

  [Symbol.dispose](): void {
    this.#steps[Symbol.dispose]();
  }
}
