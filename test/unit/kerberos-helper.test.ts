import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";

const HELPER = new URL("../../src/connectors/kerberos/helper.ts", import.meta.url);

test("a helper process that cannot start fails the login, and not the process that wants it", async () => {
  const script = `
    import { openSync } from "node:fs";
    import { Remote } from "${HELPER}";
    try { for (;;) openSync("/dev/null"); } catch {}
    const fault = await Remote.create("It", { timeout: 20000 }, "TicketExchange", {}).catch((error) => error);
    console.log(fault.reason, fault.message);`;
  const command = 'ulimit -n 100 && exec "$0" --input-type=module -e "$1"';

  const { stdout } = await promisify(execFile)("sh", ["-c", command, process.execPath, script]);

  expect(stdout).toMatch(/^KerberosUnavailable .*EMFILE/);
});
