// The tab-separated logs of Zeek, which was called Bro, as tables of their columns.
import { anyOf, type Definitions, type Naming, optional, orDash, r } from "./naming.ts";

/** A column's legacy name, its ECS name, and its pattern if it is not any text. A leading dot stands for `zeek.LOG.`. */
type Column = [legacy: string, ecs: string, pattern?: string];

/** Columns that Zeek added have no legacy name, and Bro's logs lack them. */
const added = (ecs: string, pattern?: string): Column => ["", ecs, pattern];
const same = (names: string, pattern?: string): Column[] => names.split(" ").map((name) => [name, `.${name}`, pattern]);
const counts = (names: string): Column[] => names.split(" ").map((name) => [name, `.${name}:int`, "INT"]);

const TIME: Column = ["ts", "timestamp", "NUMBER"];
const CONNECTION: Column[] = [
  TIME,
  ["uid", "zeek.session_id"],
  ["orig_h", "source.ip", "IP"],
  ["orig_p", "source.port:int", "INT"],
  ["resp_h", "destination.ip", "IP"],
  ["resp_p", "destination.port:int", "INT"],
];
const TRANSPORT: Column = ["proto", "network.transport", "WORD"];

const HTTP: Column[] = [
  ...CONNECTION,
  ...counts("trans_depth"),
  ["method", "http.request.method"],
  ["domain", "url.domain"],
  ["uri", "url.original"],
  ["referrer", "http.request.referrer"],
  added("http.version", "NUMBER"),
  ["user_agent", "user_agent.original"],
  added(".origin"),
  ["request_body_len", "http.request.body.bytes:int", "INT"],
  ["response_body_len", "http.response.body.bytes:int", "INT"],
  ["status_code", "http.response.status_code:int", "INT"],
  ...same("status_msg"),
  ...counts("info_code"),
  ...same("info_msg filename"),
  ["bro_tags", ".tags"],
  ["username", "url.username"],
  ["password", "url.password"],
  ...same("proxied orig_fuids"),
  added(".orig_filenames"),
  ["orig_mime_types", "http.request.mime_type"],
  ...same("resp_fuids"),
  added(".resp_filenames"),
  ["resp_mime_types", "http.response.mime_type"],
];

const DNS: Column[] = [
  ...CONNECTION,
  TRANSPORT,
  ["trans_id", "dns.id:int", "INT"],
  added(".rtt:float", "NUMBER"),
  ["query", "dns.question.name"],
  ...counts("qclass"),
  ...same("qclass_name"),
  ...counts("qtype"),
  ["qtype_name", "dns.question.type"],
  ...counts("rcode"),
  ["rcode_name", "dns.response_code"],
  ...same("AA TC RD RA", "ZEEK_BOOL"),
  ...counts("Z"),
  ...same("answers TTLs"),
  ...same("rejected", "ZEEK_BOOL"),
];

const CONN: Column[] = [
  ...CONNECTION,
  TRANSPORT,
  ["service", "network.protocol"],
  ["duration", ".duration:float", "NUMBER"],
  ...counts("orig_bytes resp_bytes"),
  ["conn_state", ".state"],
  ...same("local_orig", "ZEEK_BOOL"),
  added(".local_resp", "ZEEK_BOOL"),
  ...counts("missed_bytes"),
  ...same("history"),
  ["orig_pkts", "source.packets:int", "INT"],
  ["orig_ip_bytes", "source.bytes:int", "INT"],
  ["resp_pkts", "destination.packets:int", "INT"],
  ["resp_ip_bytes", "destination.bytes:int", "INT"],
  ...same("tunnel_parents"),
];

const FILES: Column[] = [
  TIME,
  ...same("fuid"),
  ["tx_hosts", "", "ZEEK_FILES_TX_HOSTS"],
  ["rx_hosts", "", "ZEEK_FILES_RX_HOSTS"],
  ["conn_uids", ".session_ids"],
  ...same("source"),
  ...counts("depth"),
  ...same("analyzers"),
  ["mime_type", "file.mime_type"],
  ["filename", "file.name"],
  ["duration", ".duration:float", "NUMBER"],
  ...same("local_orig is_orig"),
  ...counts("seen_bytes"),
  ["total_bytes", "file.size:int", "INT"],
  ...counts("missing_bytes overflow_bytes"),
  ...same("timedout parent_fuid"),
  ...["md5", "sha1", "sha256"].map((name): Column => [name, `file.hash.${name}`]),
  ...same("extracted"),
];

export function zeek({ field, isEcs }: Naming): Definitions {
  function cell(log: string, [legacy, ecs, pattern = "ZEEK_DATA"]: Column): string {
    if (!isEcs && legacy) return field(pattern === "NUMBER" && legacy === "ts" ? pattern : r`[^\t\n]*`, legacy, "");
    const name = ecs.replace(/^\./, `zeek.${log}.`);
    const value = field(pattern, name, name);
    if (name === "timestamp") return value;
    // Only these two sets are left out when they are empty.
    return /\.(tags|tunnel_parents)$/.test(name) ? anyOf(r`\(empty\)`, "-", value) : orDash(value);
  }
  const row = (log: string, columns: Column[]): string => columns.map((column) => cell(log, column)).join("\t");
  const ofBro = (columns: Column[]): Column[] => columns.filter(([legacy]) => legacy);
  const hosts = (side: string, role: string): string =>
    `(?<zeek.files.${side}_hosts>%{IP:${role}.ip}(?:[ ,]%{IP})+)|%{IP:${role}.ip}`;
  const macs = [added("source.mac", "COMMONMAC"), added("destination.mac", "COMMONMAC")];
  const extraction = [added(".extracted_cutoff", "ZEEK_BOOL"), added(".extracted_size:int", "INT")];
  const withoutFilename = HTTP.filter(([legacy]) => legacy !== "filename");

  return {
    ZEEK_BOOL: "T|F",
    ZEEK_DATA: r`[^\t\n]+`,
    ZEEK_FILES_TX_HOSTS: hosts("tx", "server"),
    ZEEK_FILES_RX_HOSTS: hosts("rx", "client"),
    ZEEK_HTTP: row("http", withoutFilename),
    ZEEK_DNS: row("dns", DNS),
    ZEEK_CONN: row("connection", CONN) + optional(`\t${row("connection", macs)}`),
    ZEEK_FILES: row("files", FILES) + optional(`\t${row("files", extraction)}`),
    BRO_BOOL: "%{ZEEK_BOOL}",
    BRO_DATA: "%{ZEEK_DATA}",
    BRO_HTTP: row("http", ofBro(HTTP)),
    BRO_DNS: row("dns", ofBro(DNS)),
    BRO_CONN: anyOf(row("connection", CONN), row("connection", ofBro(CONN))),
    BRO_FILES: row("files", ofBro(FILES)),
  };
}
