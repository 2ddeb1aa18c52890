// MIT's library runs in one helper process, for all Connections. It reads what a tenant's servers send, and a crash or
// an endless loop in it must not end the operator.
import { type ChildProcess, fork } from "node:child_process";
import { extname } from "node:path";
import { excerpt, Fault, messageOf } from "../../core/fault.ts";
import type { Timeouts } from "../../core/servers.ts";
import { within } from "../../core/time.ts";
import { KerberosError } from "./error.ts";
import type { Call, Classes, Reply } from "./native/main.ts";

const IDLE_MS = 60_000;
/** GSSAPI makes contexts of its own, which these keep from the machine's settings, plugins, keytab and tickets. */
const ENVIRONMENT = {
  KRB5_CONFIG: "/dev/null",
  GSS_MECH_CONFIG: "/dev/null",
  KRB5_CLIENT_KTNAME: "MEMORY:none",
  KRB5CCNAME: "MEMORY:none",
};

let running: Helper | undefined;
let lastId = 0;

class Helper {
  readonly #child: ChildProcess;
  readonly #pending = new Map<number, PromiseWithResolvers<Reply>>();
  readonly #objects = new Set<number>();
  #idleTimer?: NodeJS.Timeout;
  #ended?: Error;

  constructor() {
    const { LD_LIBRARY_PATH, KRB5_TRACE } = process.env;
    this.#child = fork(`${import.meta.dirname}/native/main${extname(import.meta.filename)}`, {
      execArgv: ["--max-semi-space-size=1", "--max-old-space-size=64"],
      env: { ...ENVIRONMENT, LD_LIBRARY_PATH, KRB5_TRACE },
      stdio: ["ignore", "ignore", "inherit", "ipc"],
      serialization: "advanced",
    });
    this.#child.on("message", (reply: Reply) => this.#pending.get(reply.id)?.resolve(reply));
    this.#child.on("error", (error) => this.end(error.message));
    this.#child.on("exit", (code, signal) => this.end(`it ended with ${signal ?? `status ${code ?? 0}`}`));
    // The timer of each call is what keeps this process alive for the reply.
    this.#child.unref();
    this.#child.channel?.unref();
  }

  /** If this throws, the helper has ended, or the signal has aborted. */
  async call(call: Omit<Call, "id">, timeouts: Timeouts): Promise<Reply> {
    if (this.#ended) throw this.#ended;
    const [id, reply] = [++lastId, Promise.withResolvers<Reply>()];
    clearTimeout(this.#idleTimer);
    this.#objects.add(call.object);
    this.#pending.set(id, reply);
    this.#post({ ...call, id });
    const answered = within({ timeout: timeouts.timeout }, reply.promise).finally(() => this.#pending.delete(id));
    // Apart from the caller's signal, so that a helper that hangs is ended even if the caller has left.
    answered.catch((error: unknown) => this.end(messageOf(error)));
    return within(timeouts, answered);
  }

  release(object: number): void {
    if (this.#ended || !this.#objects.delete(object)) return;
    this.#post({ id: 0, object, args: [] });
    if (this.#objects.size === 0) this.#idleTimer = setTimeout(() => this.end("it was idle"), IDLE_MS).unref();
  }

  /** A process that could not start has no channel. Its "error" event then fails the call. */
  #post(call: Call): void {
    if (this.#child.connected) this.#child.send(call);
  }

  /** The next login starts another. */
  end(why: string): void {
    if (running === this) running = undefined;
    this.#ended ??= new Error(why);
    this.#child.kill("SIGKILL");
    for (const { reject } of this.#pending.values()) reject(this.#ended);
  }
}

type AfterLibrary<Parameters> = Parameters extends [unknown, ...infer Rest] ? Rest : never;
type Method<Target, Name extends keyof Target> = Extract<Target[Name], (...args: never[]) => unknown>;

/** An object in the helper process. */
export class Remote<Target> implements Disposable {
  readonly #helper = (running ??= new Helper());
  readonly #object = ++lastId;
  readonly #subject: string;
  readonly #timeouts: Timeouts;
  #isDisposed = false;

  private constructor(subject: string, timeouts: Timeouts) {
    this.#subject = subject;
    this.#timeouts = timeouts;
  }

  static async create<Name extends keyof Classes>(
    subject: string,
    timeouts: Timeouts,
    name: Name,
    ...args: AfterLibrary<ConstructorParameters<Classes[Name]>>
  ): Promise<Remote<InstanceType<Classes[Name]>>> {
    using untilMade = new DisposableStack();
    const remote = untilMade.use(new Remote<InstanceType<Classes[Name]>>(subject, timeouts));
    await remote.#send(name, args);
    untilMade.move();
    return remote;
  }

  call<Name extends keyof Target & string>(
    name: Name,
    ...args: Parameters<Method<Target, Name>>
  ): Promise<ReturnType<Method<Target, Name>>> {
    return this.#send(name, args) as Promise<ReturnType<Method<Target, Name>>>;
  }

  async #send(method: string, args: unknown[]): Promise<unknown> {
    // Work that has timed out may still call, which would keep the helper from ever being idle.
    if (this.#isDisposed) throw new Error("The login has ended.");
    const call = { object: this.#object, method, args };
    const { value, error } = await this.#helper.call(call, this.#timeouts).catch((cause: unknown) => {
      this.#timeouts.signal?.throwIfAborted();
      throw this.#unavailable(`whose process failed (${messageOf(cause)}). It is started again for the next login.`);
    });
    if (!error) return value;
    if (!error.isUnloadable) {
      throw error.code === undefined ? new Error(error.message) : new KerberosError(error.code, error.message);
    }
    const remedy = "Install libgssapi-krb5-2 on Debian or Ubuntu, krb5-libs on Red Hat or Alpine, or Homebrew's krb5.";
    throw this.#unavailable(`which cannot be loaded (${excerpt(error.message)}). ${remedy}`);
  }

  #unavailable(problem: string): Fault {
    return new Fault("environment", "KerberosUnavailable", `${this.#subject} needs MIT's Kerberos library, ${problem}`);
  }

  [Symbol.dispose](): void {
    this.#isDisposed = true;
    this.#helper.release(this.#object);
  }
}
