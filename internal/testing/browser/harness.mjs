// Real fftq processes on loopback, and a headless Chromium that can reach nothing else.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";

// patience only turns a hang into a failure.
const patience = 60_000;

function variable(name) {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set; run these tests with \`bash .ci/page\``);
  return value;
}

export function launchBrowser() {
  const { chromium } = createRequire(`${variable("FFTQ_TEST_NODE_MODULES")}/`)("playwright-core");
  return chromium.launch({
    executablePath: variable("FFTQ_TEST_CHROMIUM"),
    args: ["--disable-gpu", "--disable-quic", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
}

/** Opens a page. Its complaints are errors of its scripts, breaches of its policy, dialogs, and requests that leave its URL. */
export async function openPage(t, browser, url, options = {}) {
  const context = await browser.newContext(options);
  t.after(() => context.close());
  context.setDefaultTimeout(patience);
  const page = await context.newPage();
  const complaints = [];
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("dialog", (dialog) => complaints.push(`a dialog: ${dialog.message()}`));
  page.on("console", (message) => {
    if (message.type() === "error" && !message.text().includes("net::ERR_")) complaints.push(message.text());
  });
  page.on("request", (request) => {
    if (!request.url().startsWith(url)) complaints.push(`a request for ${request.url()}`);
  });
  await page.goto(url);
  return { page, complaints };
}

/** A folder to run fftq in. What it starts is killed when the test ends. */
export class Machine {
  // Nothing can listen on port 0, so a command that is given no server reaches nobody's.
  server = "nats://127.0.0.1:0";
  #dir = mkdtempSync(join(tmpdir(), "fftq-page-"));
  #processes = [];

  constructor(t) {
    t.after(async () => {
      await Promise.all(this.#processes.map((started) => started.stop("SIGKILL")));
      rmSync(this.#dir, { recursive: true });
    });
  }

  start(...args) {
    const env = { HOME: this.#dir, TMPDIR: this.#dir, FFTQ_SERVER: this.server };
    const started = new Process(spawn(variable("FFTQ_TEST_BINARY"), args, { cwd: this.#dir, env }));
    this.#processes.push(started);
    return started;
  }

  async run(...args) {
    const started = this.start(...args);
    const [status] = await started.ended;
    if (status !== 0) throw new Error(`fftq ${args.join(" ")} gave status ${status}: ${started.output}`);
    return started.stdout.trim();
  }

  /** Starts a server. A second one takes the first one's address and store. */
  async serve() {
    const server = this.start("server", "--listen", new URL(this.server).host, "--store", "store");
    [, this.server] = await server.says(/"url": "(.*?)"/);
    return server;
  }

  async worker(...args) {
    const worker = this.start("worker", "--engine", "cpu", "--threads", "1", "--ack-wait", "2s", ...args);
    await worker.says(/taking jobs/);
    return worker;
  }

  async dashboard(...args) {
    const dashboard = this.start("dashboard", "--http", "127.0.0.1:0", ...args);
    const [, url] = await dashboard.says(/^(http:\S+)\n/);
    return { dashboard, url };
  }

  /** Writes raw float32 samples. */
  writeSignal(name, length, sampleAt = Math.sin) {
    writeFileSync(join(this.#dir, name), new Float32Array(length).map((_, i) => sampleAt(i)));
  }
}

class Process {
  output = "";
  stdout = "";

  constructor(child) {
    this.child = child;
    this.ended = once(child, "close");
    child.stdout.on("data", (data) => {
      this.stdout += data;
    });
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (data) => {
        this.output += data;
        child.emit("output");
      });
    }
  }

  async says(pattern) {
    const signal = AbortSignal.timeout(patience);
    while (!pattern.test(this.output)) {
      await once(this.child, "output", { signal }).catch(() => {
        throw new Error(`no ${pattern} in: ${this.output}`);
      });
    }
    return this.output.match(pattern);
  }

  stop(signal) {
    this.child.kill(signal);
    return this.ended;
  }
}
