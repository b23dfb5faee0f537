// Who owns what. A screen, a dialog and a task each have a scope, and make every request through it. When a scope
// ends, so do those inside it: their requests are dropped, their cameras stop, and no code after their `await`s runs.
// So an answer can never reach a user who has moved on.
import { call, server } from "./api.js";
import { notify, say } from "./dom.js";

const PROGRESS_MS = 700;
const gallery = new EventTarget();

export class Scope {
  #controller = new AbortController();
  #signal = this.#controller.signal;

  constructor(owner) {
    if (owner) this.onEnd(owner.onEnd(() => this.end()));
  }

  /** With an `error`, what is waiting fails with that. Without, it stops in silence. */
  end(error) {
    this.#controller.abort(error);
  }

  /** Run `cleanUp` when the scope ends, or now if it has. Returns a function that cancels this. */
  onEnd(cleanUp) {
    if (this.#signal.aborted) cleanUp();
    else this.#signal.addEventListener("abort", cleanUp);
    return () => this.#signal.removeEventListener("abort", cleanUp);
  }

  /** Run `listener` after each change that this page makes to the gallery, from whichever screen. */
  onChange(listener) {
    gallery.addEventListener("change", () => listener(), { signal: this.#signal });
  }

  /** Run `listener` when the server answers again after it was down. */
  onReturn(listener) {
    server.addEventListener("return", () => listener(), { signal: this.#signal });
  }

  /** Await a promise, unless the scope ends first. */
  async wait(promise) {
    let cancel;
    const ending = new Promise((_, reject) => (cancel = this.onEnd(() => reject(this.#signal.reason))));
    try {
      return await Promise.race([promise, ending]);
    } finally {
      cancel();
      this.#signal.throwIfAborted();
    }
  }

  /** Ask the server something. */
  call(command, fields) {
    return this.wait(call(command, fields, this.#signal));
  }

  /** Ask something that may take long. While a video is read, `onProgress` gets the share that is done. */
  async callSlow(command, fields, onProgress) {
    const [job, polling] = [crypto.getRandomValues(new Uint32Array(4)).join("-"), new Scope(this)];
    const poll = async () => {
      while (true) {
        await polling.wait(new Promise((resolve) => setTimeout(resolve, PROGRESS_MS)));
        const { share } = await polling.call("progress", { job });
        if (share !== null) onProgress(share);
      }
    };
    poll().catch(() => {}); // the request itself reports a failure
    try {
      return await this.wait(call(command, fields, this.#signal, job));
    } finally {
      polling.end();
    }
  }

  /** Change the gallery. That can't be called back, so its outcome is told even if the scope has ended. */
  change(command, fields, describe) {
    notify("");
    const outcome = call(command, fields);
    outcome.then(
      (result) => {
        notify(describe(result), "done");
        setTimeout(() => gallery.dispatchEvent(new Event("change"))); // after the caller, which may leave its screen
      },
      (error) => this.#signal.aborted && notify(error.message, "failed"),
    );
    return this.wait(outcome);
  }
}

/** Work of which only the latest counts, with one line that shows its progress or its failure. */
export class Tasks {
  #owner;
  #status;
  #current = null;

  constructor(owner, status) {
    [this.#owner, this.#status] = [owner, status];
  }

  /** End the task before, and run `work(scope)`. Any text that it returns is shown. */
  async run(busyText, work) {
    this.stop();
    const task = (this.#current = new Scope(this.#owner));
    say(this.#status, busyText, "busy");
    try {
      say(this.#status, (await task.wait(work(task))) ?? "");
    } catch (error) {
      if (error.name === "AbortError") return;
      say(this.#status, error.message, "failed");
      if (!this.#status.isConnected) notify(error.message, "failed");
    }
  }

  stop() {
    this.#current?.end();
    say(this.#status, "");
  }
}

/** Returns a function that runs jobs in order, `width` at a time, so that a long list can't flood the server. */
export function queue(width) {
  const lanes = Array(width).fill(Promise.resolve());
  return (job) => {
    const result = lanes.shift().then(job);
    lanes.push(result.catch(() => {}));
    return result;
  };
}
