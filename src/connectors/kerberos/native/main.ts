// The helper process. It holds objects of the library's for its parent, and ends when the parent lets go of it.
import { KerberosError } from "../error.ts";
import { type Library, loadLibrary } from "./library.ts";
import { SecurityContext } from "./security-context.ts";
import { TicketExchange } from "./tickets.ts";

const CLASSES = { SecurityContext, TicketExchange };
export type Classes = typeof CLASSES;

/** The first call on an object names a class as its `method`, and makes it. A call with no `method` disposes of it. */
export interface Call {
  id: number;
  object: number;
  method?: string;
  args: unknown[];
}

export interface Reply {
  id: number;
  value?: unknown;
  error?: { message: string; code?: number; isUnloadable: boolean };
}

const objects = new Map<number, Disposable>();
let library: Library | undefined;
/** Calls run in the order in which they came, even while the library loads. */
let queue = Promise.resolve();

async function run({ object, method, args }: Call): Promise<unknown> {
  // Tried again for each call, so that installing it needs no restart.
  library ??= await loadLibrary();
  const held = objects.get(object);
  if (method === undefined) {
    objects.delete(object);
    return held?.[Symbol.dispose]();
  }
  if (held) return Reflect.apply(Reflect.get(held, method) as () => unknown, held, args);
  objects.set(object, Reflect.construct(CLASSES[method as keyof Classes], [library, ...args]) as Disposable);
  return undefined;
}

process.on("message", (call: Call) => {
  const reply = (outcome: Omit<Reply, "id">): unknown => process.send?.({ id: call.id, ...outcome }, () => undefined);
  queue = queue
    .then(() => run(call))
    .then(
      (value) => void reply({ value }),
      (error: unknown) => {
        const code = error instanceof KerberosError ? error.code : undefined;
        reply({ error: { message: (error as Error).message, code, isUnloadable: !library } });
      },
    );
});
// A terminal signals the whole process group, and the parent may need a login to finish its work.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => undefined);
