/** Lets a number of callers in at once, and the others in the order in which they came. */
export class Semaphore {
  readonly #waiting: (() => void)[] = [];
  #free: number;

  constructor(permits: number) {
    this.#free = permits;
  }

  /** Dispose of the result once, to give the permit back. */
  async acquire(): Promise<Disposable> {
    if (--this.#free < 0) await new Promise<void>((resolve) => this.#waiting.push(resolve));
    return {
      [Symbol.dispose]: () => {
        this.#free++;
        this.#waiting.shift()?.();
      },
    };
  }

  /** Holds a permit while the step runs. */
  async run<T>(step: () => Promise<T>): Promise<T> {
    using turn = new DisposableStack();
    turn.use(await this.acquire());
    return await step();
  }
}
