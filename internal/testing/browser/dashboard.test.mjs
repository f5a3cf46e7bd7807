// The dashboard's page, in Chromium, against real processes.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { after, before, describe, test } from "node:test";

import { launchBrowser, Machine, openPage } from "./harness.mjs";

/** Waits until an element that the selector finds has the text, and returns it. */
async function shows(page, selector, hasText) {
  const found = page.locator(selector, { hasText }).first();
  await found.waitFor().catch(async () => {
    assert.fail(`no ${selector} has ${hasText}; the page says:\n${await page.locator("body").innerText()}`);
  });
  return found;
}

function fitsItsWidth(page) {
  return page.evaluate(() => document.documentElement.scrollWidth <= innerWidth);
}

describe("the dashboard's page", { concurrency: true }, () => {
  let browser;
  before(async () => {
    browser = await launchBrowser();
  });
  after(() => browser.close());

  test("a batch appears, advances and ends, and its id stays selected", async (t) => {
    const machine = new Machine(t);
    await machine.serve();
    const { url } = await machine.dashboard();
    const { page, complaints } = await openPage(t, browser, url);
    await shows(page, "#workers", `fftq worker --server ${machine.server}`);

    // A prime length is slow, so the batch outlasts the 100 ms for which a worker may ignore its duty.
    machine.writeSignal("tone.f32", 8192 * 1021);
    const id = await machine.run("submit", "tone.f32", "--length", "1021", "--owner", "ann", "--detach");
    const batch = await shows(page, "#batches tr", /Waiting.*ann.*tone\.f32.*0%/);
    await shows(page, "#problems", /Queue default has \d+ jobs and no worker/);
    await batch.locator(".id").click();

    // At this duty, a worker does a job or two at once, and then rests for long.
    const slow = await machine.worker("--duty", "0.01");
    await shows(page, "#batches tr", /Running.*f32\D*[1-9]\d?%/);
    slow.child.kill("SIGTERM");
    await machine.worker();
    await shows(page, "#batches tr", /Done.*100%/);
    await machine.run("collect", id, "-o", "out.npy");
    await shows(page, "#batches tr", /Ended.*ann/);

    assert.equal(await page.evaluate(() => getSelection().toString()), id);
    assert.deepEqual(complaints, []);
  });

  test("a killed worker shows first, and a drained one does not alarm", async (t) => {
    const machine = new Machine(t);
    await machine.serve();
    const [drained, killed] = await Promise.all([machine.worker("--queue", "a"), machine.worker("--queue", "b"), machine.worker("--queue", "c")]);
    const { url } = await machine.dashboard();
    const { page, complaints } = await openPage(t, browser, url);
    await shows(page, "#workers-count", "3 idle");

    await drained.stop("SIGTERM");
    await shows(page, "#workers tr", /Stopped.*· a/);
    assert.equal(await page.locator("#verdict").innerText(), "The fleet is well");

    await killed.stop("SIGKILL");
    await shows(page, "#workers tbody tr:first-child", /Lost.*· b/);
    assert.equal(await page.locator("#verdict").innerText(), "The fleet has 1 problem");
    assert.match(await page.locator("#problems").innerText(), /cpu vanished without draining/);
    assert.deepEqual(complaints, []);
  });

  test("users' text stays text, and fits a phone", async (t) => {
    const machine = new Machine(t);
    await machine.serve();
    const owner = "<script>alert(1)</script>";
    const file = `<img src=x onerror=alert(2)>${"long".repeat(20)}.f32`;
    machine.writeSignal(file, 1024, (i) => (i === 5 ? NaN : 1));
    await machine.worker();
    await machine.run("submit", file, "--owner", owner, "--detach");
    const { url } = await machine.dashboard();
    const { page, complaints } = await openPage(t, browser, url, { viewport: { width: 360, height: 740 } });

    await shows(page, "#batches td.who", owner);
    await shows(page, "#batches td.what", "<img src=x onerror=alert(2)>");
    await shows(page, "#incidents li", /1 array flagged.*NaN or Inf in the input/);
    assert.equal(await page.locator("main script, main img").count(), 0);
    assert.ok(await fitsItsWidth(page));
    assert.deepEqual(complaints, []);
  });

  test("200 workers fit a phone, and one can be found", async (t) => {
    const machine = new Machine(t);
    await machine.serve();
    await machine.worker();
    const { url } = await machine.dashboard();
    const { page, complaints } = await openPage(t, browser, url, { viewport: { width: 360, height: 740 }, colorScheme: "dark" });
    await shows(page, "#workers-count", "1 idle");

    // So many real workers would take too long to start, so the real one is copied.
    const status = await (await fetch(`${url}api/status`)).json();
    status.workers = Array.from({ length: 200 }, (_, i) => ({ ...status.workers[0], id: `id${i}`, host: `node-${i}` }));
    await page.route("**/api/status", (route) => route.fulfill({ json: status }));
    await shows(page, "#totals", /200\s*workers on 200 machines/);
    const rows = page.locator("#workers tbody tr");
    assert.equal(await page.locator("#workers-map span").count(), 200);
    assert.equal(await rows.count(), 12);

    await page.getByRole("button", { name: "Show all 200" }).click();
    assert.equal(await rows.count(), 200);
    assert.ok(await fitsItsWidth(page));
    await page.locator("#filter").fill("node-137");
    assert.match(await rows.innerText(), /node-137/);
    assert.deepEqual(complaints, []);
  });

  test("it says when it has lost the server, and the dashboard", async (t) => {
    const machine = new Machine(t);
    const server = await machine.serve();
    await machine.worker();
    const { dashboard, url } = await machine.dashboard();
    const { page, complaints } = await openPage(t, browser, url);
    const showsOldFigures = async () => {
      assert.match(await page.locator("#freshness").innerText(), /^As of/);
      assert.equal(await page.locator("#speed .headline").innerText(), "–");
      assert.notEqual(await page.locator("#workers").evaluate((card) => getComputedStyle(card).opacity), "1");
    };
    await shows(page, "#verdict", "The fleet is well");

    await server.stop("SIGKILL");
    await shows(page, "#verdict", "The NATS server is lost");
    await showsOldFigures();

    await machine.serve();
    await shows(page, "#verdict", "The fleet is well");
    assert.equal(await page.locator("#freshness").innerText(), "Live");

    await dashboard.stop("SIGKILL");
    await shows(page, "#verdict", "The dashboard does not answer");
    await showsOldFigures();
    assert.deepEqual(complaints, []);
  });

  test("it works with a password, under a proxy's path, before there is a server", async (t) => {
    const machine = new Machine(t);
    const { url } = await machine.dashboard("--http-password", "sesame", "--allow-host", "fftq.test");
    const proxy = createServer((incoming, outgoing) => {
      const options = { path: incoming.url.replace("/under/here", ""), headers: { ...incoming.headers, host: "fftq.test" } };
      request(url, options, (answer) => answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers)))
        .on("error", () => outgoing.destroy())
        .end();
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    t.after(() => proxy.close());

    const proxied = `http://127.0.0.1:${proxy.address().port}/under/here/`;
    const { page, complaints } = await openPage(t, browser, proxied, { httpCredentials: { username: "anyone", password: "sesame" } });
    await shows(page, "#verdict", "Waiting for the NATS server");
    assert.deepEqual(complaints, []);
  });
});
