import { expect, test } from "vitest";
import { transforms } from "../../src/api/transforms.ts";
import { builtInPatterns } from "../../src/transforms/grok/library.ts";
import { compileTransforms } from "../../src/transforms/transforms.ts";

const compile = (patterns, options) =>
  compileTransforms(transforms.parse([{ grok: { field: "line", patterns: [patterns].flat(), ...options } }]));
const grok = (patterns, line, options = {}) =>
  JSON.parse(JSON.stringify(compile(patterns, options)({ line }, () => ({}))));

test.for(["Legacy", "ECS"])("every built-in pattern compiles with %s names", (names) => {
  const all = [...builtInPatterns(names).keys()];

  expect(all.length).toBeGreaterThan(360);
  for (const name of all) compile(`%{${name}}`, { names });
});

const SYSLOG = "Mar  4 09:15:02 gate";
const ENDS = "203.0.113.9/4431->198.51.100.2/443";

test.for([
  [
    "SYSLOGLINE",
    `${SYSLOG} sshd[812]: Accepted key`,
    { program: "sshd", pid: "812", message: "Accepted key" },
    { process: { name: "sshd", pid: 812 }, host: { hostname: "gate" } },
  ],
  [
    "SYSLOG5424LINE",
    '<34>1 2025-03-04T09:15:02Z gate app 7 - [a@1 b="c"] up',
    { syslog5424_sd: '[a@1 b="c"]', syslog5424_msg: "up" },
    { log: { syslog: { priority: 34 } }, message: "up" },
  ],
  [
    "COMBINEDAPACHELOG",
    '2001:db8::7 - - [04/Mar/2025:09:15:02 +0100] "GET /a HTTP/2.0" 304 - "-" "b/1"',
    { clientip: "2001:db8::7", auth: "-", agent: '"b/1"' },
    { http: { response: { status_code: 304 } }, user_agent: { original: "b/1" } },
  ],
  [
    "HTTPD_ERRORLOG",
    "[Tue Mar 04 09:15:02.5 2025] [ssl:warn] [pid 3:tid 9] [client 203.0.113.9:5] AH01: late",
    { module: "ssl", errorcode: "AH01" },
    { source: { port: 5 }, message: "late" },
  ],
  [
    "HAPROXYHTTP",
    `${SYSLOG} haproxy[2]: 203.0.113.9:5 [04/Mar/2025:09:15:02.120] in app/<NOSRV> 1/-1/-1/-1/3 503 90 - - SC-- 1/1/0/0/0 0/0 {h} "GET /a?b HTTP/1.1"`,
    { time_queue: "-1", http_request: "/a?b", captured_request_headers: "h" },
    { url: { path: "/a", query: "b" }, source: { bytes: 90 } },
  ],
  [
    "SQUID3",
    "1741079702.5   12 203.0.113.9 TCP_HIT/200 90 GET http://a.example/ - NONE/- text/html",
    { cache_result: "TCP_HIT", user: "-" },
    { squid: { request: { duration: 12 } } },
  ],
  [
    "ELB_ACCESS_LOG",
    '2025-03-04T09:15:02.1Z lb 203.0.113.9:5 - -1 -1 -1 503 0 0 7 "GET http://a.example:80/b HTTP/1.1"',
    { clientport: 5, path: "/b" },
    { url: { domain: "a.example", port: 80 } },
  ],
  [
    "CISCOFW302013_302014_302015_302016",
    "Teardown TCP connection 8 for out:203.0.113.9/5 to in:10.0.0.2/22 duration 0:00:09 bytes 77 TCP FINs",
    { dst_interface: "in", reason: "TCP FINs" },
    { network: { bytes: 77 }, destination: { port: 22 } },
  ],
  [
    "RT_FLOW3",
    `RT_FLOW_SESSION_DENY: session denied ${ENDS} junos-https 6(0) block out in x`,
    { "dst-port": "443" },
    { rule: { name: "block" } },
  ],
  [
    "SFW2",
    `${SYSLOG} kernel: SFW2-INext-DROP IN=eth0 OUT= SRC=203.0.113.9 DST=10.0.0.2 LEN=40 TOS=0x00 PREC=0x00 TTL=9 ID=1 DF PROTO=UDP SPT=5 DPT=53 LEN=20`,
    { nf_action: "DROP", nf_dst_port: "53" },
    { iptables: { ttl: 9, fragment_flags: "DF" } },
  ],
  [
    "NAGIOSLOGLINE",
    "[1741079702] SERVICE ALERT: gate;disk;WARNING;SOFT;2;91% used",
    { nagios_service: "disk", nagios_attempt: "2" },
    { nagios: { log: { attempt: 2 } }, message: "91% used" },
  ],
  [
    "BACULA_LOGLINE",
    '04-Mar 09:15 gate-sd JobId 4: Created new Volume "v-1" in catalog.',
    { jobid: "4", volume: "v-1" },
    { bacula: { volume: { name: "v-1" } } },
  ],
  [
    "BRO_CONN",
    "1741079702.5 C1 203.0.113.9 5 10.0.0.2 53 udp dns 0.5 30 60 SF - 0 Dd 1 58 1 88 (empty)".replaceAll(" ", "\t"),
    { service: "dns", resp_ip_bytes: "88" },
    { zeek: { connection: { duration: 0.5, state: "SF" } } },
  ],
  [
    "JAVASTACKTRACEPART",
    "\tat a.b.Cart$1.<init>(Cart.java:31)",
    { class: "a.b.Cart$1", method: "<init>" },
    { log: { origin: { file: { line: 31 } } } },
  ],
  [
    "EXIM",
    "2025-03-04 09:15:02 1tAbCd-000123-Xy <= a@b.example H=mx.example [203.0.113.9] P=esmtps S=900",
    { exim_msg_size: "900" },
    { source: { ip: "203.0.113.9" } },
  ],
])("%s gives both sets of names", ([name, line, legacy, ecs]) => {
  expect(grok(`%{${name}}`, line)).toMatchObject(legacy);
  expect(grok(`%{${name}}`, line, { names: "Legacy" })).toMatchObject(legacy);
  expect(grok(`%{${name}}`, line, { names: "ECS" })).toMatchObject(ecs);
});

test.for([
  ["::", true],
  ["1:2:3:4:5:6:7:8", true],
  ["1:2:3:4:5:6:7::", true],
  ["1::8%eth0", true],
  ["::ffff:10.0.0.1", true],
  ["1:2:3:4:5:6:10.0.0.1", true],
  ["09:15:02", false],
  ["1::2::3", false],
  ["1:2:3:4::5:6:7:8", false],
])("whether %s is an IPv6 address", ([line, expected]) => {
  expect("a" in grok(["^%{IPV6:a}$", "^"], line, { names: "ECS" })).toBe(expected);
});

test.for([
  ["%{NUMBER:a:int} %{NUMBER:b:int}", "12.5 -0.9", {}, { a: 12, b: 0 }],
  ["%{URI:a}", "http://h:80/é|x", {}, { a: "http://h:80/é|x" }],
  ["%{URI:a}", "http://h:80/x", { names: "Legacy" }, { a: "http://h:80/x", port: "80" }],
  ["(?<![0-9.])(?>%{INT:a})(?= ms)", "1.5 ms 7 s 30 ms", {}, { a: "30" }],
  [
    "%{SYSLOGPROG}",
    "Mar 4 09:15:02 h p:",
    { definitions: { SYSLOGPROG: "%{SYSLOGBASE}" } },
    { timestamp: "Mar 4 09:15:02", logsource: "h", program: "p" },
  ],
  ["%{WORD:a} %{WORD:a}", "x y", {}, { a: "y" }],
  ["%{WORD:a} %{WORD:a} %{WORD:line}", "x y z", { append: true, overwrite: ["line"] }, { a: ["x", "y"], line: "z" }],
  [["^%{INT:a}", "nothing", "%{INT:b}$"], "1 2", { matchAll: true, target: "t" }, { t: { a: "1", b: "2" } }],
  ["=%{DATA:a};(?<b>x)?", "=;", { keepEmpty: true }, { a: "" }],
  ["%{WORD:a\\.b}", "x", {}, { "a.b": "x" }],
])("%s on %j with %j", ([patterns, line, options, expected]) => {
  expect(grok(patterns, line, options)).toEqual({ line, ...expected });
});

// A search whose time grew faster than its line would end with "too many steps".
test.for([
  ["%{COMBINEDAPACHELOG}", `h - - [04/Mar/2025:09:15:02 +0100] "${'a" 1 1 '.repeat(5000)}`],
  ["%{DATA} %{DATA} %{DATA} %{GREEDYDATA}!", "a ".repeat(20_000)],
  ["%{CISCOFW110002}", "word ".repeat(10_000)],
])("%s fails on a long line in linear time", ([pattern, line]) => {
  expect(() => grok(pattern, line)).toThrow("No pattern matches");
});
