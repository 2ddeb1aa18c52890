// The syslog messages of Cisco's ASA firewalls, by their numbers.
import { anyOf, type Definitions, type Naming, optional, r } from "./naming.ts";

type Side = "src" | "dst";

/** The parts that many messages share. */
function partsOf({ field, count, pick }: Naming) {
  const asa = (pattern: string, legacy: string, ecs = legacy): string =>
    field(pattern, legacy, ecs && `cisco.asa.${ecs}`);

  /** One end of a connection. The prefixes are for the packet that an ICMP error is about. */
  function endOf(side: Side, legacy: string = side, ecsPrefix = "") {
    const [role, zone] = side === "src" ? ["source", "ingress"] : ["destination", "egress"];
    const ecs = ecsPrefix + role;
    const ip = field("IP", `${legacy}_ip`, `${ecs}.ip`);
    const port = count(`${legacy}_port`, `${ecs}.port`);
    const nic = field("DATA", `${legacy}_interface`, `observer.${zone}.interface.name`);
    const user = optional(r`\(${field("DATA", `${legacy}_fwuser`, `${ecs}.user.name`)}\)`);
    const host = pick(`%{DATA:${legacy}_ip}`, anyOf(ip, `%{HOSTNAME:${ecs}.address}`));
    const mapped = `${field("IP", `${legacy}_mapped_ip`, `${ecs}.nat.ip`)}/${count(`${legacy}_mapped_port`, `${ecs}.nat.port`)}`;
    return {
      ip,
      port,
      nic,
      user,
      socket: `${ip}/${port}`,
      full: `${nic}:${ip}/${port}`,
      withUser: `${nic}:${ip}${user}`,
      withHost: `${nic}:${host}(?:/${port})?${user}`,
      inList: r`${nic}/${ip}\(${port}\)`,
      mapped: optional(r` \(${mapped}\)`),
    };
  }

  const icmp = (part: string, prefix = ""): string => asa("INT", `${prefix}icmp_${part}`, `icmp_${part}:int`);
  return {
    asa,
    endOf,
    icmp,
    icmpKind: (prefix = ""): string => r`\(type ${icmp("type", prefix)}, code ${icmp("code", prefix)}\)`,
    src: endOf("src"),
    dst: endOf("dst"),
    action: asa("CISCO_ACTION", "action", "outcome"),
    direction: asa("CISCO_DIRECTION", "direction", "network.direction"),
    protocol: asa("WORD", "protocol", "network.transport"),
    reason: field("CISCO_REASON", "reason", "event.reason"),
    onInterface: (legacy = "GREEDYDATA"): string =>
      `on interface ${field(pick(legacy, "NOTSPACE"), "interface", "observer.egress.interface.name")}`,
  };
}

function failover({ field, pick }: Naming): Definitions {
  const nic = `[Ii]nterface ${field(pick("GREEDYDATA", "NOTSPACE"), "interface_name", "network.interface.name")}`;
  const why = field("GREEDYDATA", "switch_reason", "event.reason");
  const messages = {
    104001: `Switching to ACTIVE - ${why}`,
    104002: `Switching to STANDBY - ${why}`,
    104003: r`Switching to FAILED\.`,
    104004: r`Switching to OK\.`,
    105003: `Monitoring on ${nic} waiting`,
    105004: `Monitoring on ${nic} normal`,
    105005: `Lost Failover communications with mate on ${nic}`,
    105008: `Testing ${nic}`,
    105009: `Testing on ${nic} (?:Failed|Passed)`,
  };
  return Object.fromEntries(Object.entries(messages).map(([id, text]) => [id, r`\((?:Prim|Second)ary\) ${text}`]));
}

function accessControl(naming: Naming): Definitions {
  const { field, pick } = naming;
  const { asa, src, dst, action, direction, protocol, reason, icmp, icmpKind, onInterface } = partsOf(naming);
  const rule = (pattern: string): string => asa(pattern, "policy_id", "rule_name");
  const flow = `from ${src.socket} to ${dst.socket}`;
  const flags = `flags ${asa("DATA", "tcp_flags")} ${onInterface()}`;
  const hashes = r`\[${field("DATA", "hashcode1", "")}, ${field("DATA", "hashcode2", "")}\]`;
  const listed = `access-list ${rule("NOTSPACE")} ${action} ${protocol}`;
  const hits = `hit-cnt ${asa("INT", "hit_count", "hit_count:int")} ${field("CISCO_INTERVAL", "interval", "")}`;
  // Logstash gives the user of either end as the source's.
  const dstUser = optional(r`\(${field("DATA", "src_fwuser", "source.user.name")}\)`);
  return {
    106001: `${direction} ${protocol} connection ${action} ${flow} ${flags}`,
    "106006_106007_106010":
      `${action} ${direction} ${protocol} (?:src|from) ${src.socket}${src.user} (?:dst|to) ${dst.socket}${dst.user} ` +
      anyOf(onInterface("DATA"), `due to ${reason}`),
    106014: `${action} ${direction} ${protocol} src ${src.withUser} dst ${dst.withUser} ?${icmpKind()}`,
    106015: r`${action} ${protocol} \(${rule("DATA")}\) ${flow} ${flags}`,
    106021: `${action} ${protocol} reverse path check from ${src.ip} to ${dst.ip} ${onInterface()}`,
    106023:
      `${action} (?:protocol )?${protocol} src ${src.withHost} dst ${dst.withHost} (?:${icmpKind()} )?` +
      `by access-group "?${rule("DATA")}"? ${hashes}`,
    106100: `${listed} ${src.inList}${src.user} -> ${dst.inList}${dstUser} ${hits} ${hashes}`,
    "106100_2_3":
      `${listed} for user '${field("DATA", "src_fwuser", "user.name")}' ${src.inList} -> ${dst.inList} ` +
      `${pick(hits, "%{CISCO_HITCOUNT_INTERVAL}")} ${hashes}`,
    "313001_313004_313008":
      `${action} ${protocol} type=${icmp("type")}, code=${icmp("code")} from ${src.ip} ${onInterface("DATA")}` +
      optional(` to ${dst.ip}`),
    "710001_710002_710003_710005_710006": `${protocol} (?:access|request) ${action} from ${src.socket} to ${dst.full}`,
  };
}

function connections(naming: Naming): Definitions {
  const { field, count, pick } = naming;
  const { asa, endOf, src, dst, action, direction, protocol, reason, icmpKind } = partsOf(naming);
  const event = `${action} (?:${direction} )?${protocol} connection`;
  const user = (ecs: string): string => optional(r` \(${field("DATA", "user", ecs)}\)`);
  const payload = "cisco.asa.original_ip_payload.";
  const inError = (side: Side): string => `${side} ${endOf(side, `err_${side}`).withUser}`;
  const inPayload = (side: Side): string => {
    const end = endOf(side, `orig_${side}`, payload);
    return `${side} ${end.socket}${end.user}`;
  };
  return {
    110002: `${reason} for ${protocol} from ${src.full} to ${dst.socket}`,
    302010:
      `${asa("INT", "connection_count", "connections.in_use:int")} in use, ` +
      `${asa("INT", "connection_count_max", "connections.most_used:int")} most used`,
    "302013_302014_302015_302016":
      `${event} ${asa("INT", "connection_id")} for ${src.full}${src.mapped}${src.user} to ${dst.full}${dst.mapped}${dst.user}` +
      optional(` duration ${asa("TIME", "duration")} bytes ${count("bytes", "network.bytes")}`) +
      `(?: ${reason})?${user("user.name")}`,
    "302020_302021":
      `${event} for faddr ${dst.ip}/${asa("INT", "icmp_seq_num", "icmp_seq:int")}` +
      optional(r`\(${field("DATA", "fwuser", "destination.user.name")}\)`) +
      ` gaddr ${field("IP", "src_xlated_ip", "source.nat.ip")}/${asa("INT", "icmp_code_xlated", "icmp_type:int")}` +
      ` laddr ${src.ip}/${asa("INT", "icmp_code", "")}${user("source.user.name")}`,
    304001: `${src.ip}${src.user} Accessed URL ${dst.ip}:${field("GREEDYDATA", "dst_url", "url.original")}`,
    305011:
      `${action} ${asa("CISCO_XLATE_TYPE", "xlate_type", "")} ${protocol} translation ` +
      `from ${src.nic}:${src.ip}(?:/${src.port})?${src.user} to ` +
      pick("%{DATA:src_xlated_interface}:%{IP:src_xlated_ip}/%{DATA:src_xlated_port}", dst.full),
    313005:
      `${reason} for ${protocol} error message: ${asa("WORD", "err_protocol", "")} ${inError("src")} ${inError("dst")} ` +
      r`${icmpKind("err_")} on ${asa("NOTSPACE", "interface", "")} interface\.\s+Original IP payload: ` +
      `${field("WORD", "protocol", `${payload}network.transport`)} ${inPayload("src")} ${inPayload("dst")}`,
    321001:
      `Resource '${asa("DATA", "resource_name", "resource.name")}' ` +
      `limit of ${asa("POSINT", "resource_limit", "resource.limit:int")} reached for system`,
    419001: `${action} ${protocol} packet from ${src.full} to ${dst.full}, reason: ${field(".*", "reason", "event.reason")}`,
    419002: `${reason} from ${src.full} to ${dst.full} with different initial sequence number`,
    500004: `${reason} for protocol=${protocol}, from ${src.socket} to ${dst.socket}`,
  };
}

function tunnelsAndThreats(naming: Naming): Definitions {
  const { field } = naming;
  const { asa, src, dst, action, direction } = partsOf(naming);
  const kind = `${asa("WORD", "protocol", "network.type")}:`;
  const spi = `SPI= ?${asa("DATA", "spi", "ipsec.spi")}`;
  const user = r`\(user= ?${field("DATA", "user", "source.user.name")}\)`;
  const behindNat = (end: string): string => r`end\s*${asa("DATA", `is_${end}_natted`, "")}\s*behind a NAT device`;
  const burst = (legacy: string, ecs: string): string => asa("INT", `drop_${legacy}`, `burst.${ecs}:int`);
  const rate = (name: string, current: string, most: string): string =>
    `Current ${name} rate is ${current} per second, max configured rate is ${most};`;
  return {
    402117:
      r`${kind} Received a non-IPSec packet \(protocol= ?${asa("WORD", "orig_protocol", "network.transport")}\) ` +
      `from ${src.ip} to ${dst.ip}`,
    402119:
      `${kind} Received an ${asa("WORD", "orig_protocol", "ipsec.protocol")} packet ` +
      r`\(${spi}, sequence number= ?${asa("DATA", "seq_num", "ipsec.seq_num")}\) ` +
      `from ${src.ip} ${user} to ${dst.ip} that failed anti-replay checking`,
    "602303_602304":
      r`${kind} An ${direction} ${asa("DATA", "tunnel_type", "ipsec.tunnel_type")} SA \(${spi}\) ` +
      `between ${src.ip} and ${dst.ip} ${user} has been ${action}`,
    713172:
      `Group = ${asa("DATA", "group", "source.group")}, IP = ${src.ip}, Automatic NAT Detection Status:` +
      r`\s+Remote ${behindNat("remote")}\s+This\s+${behindNat("local")}`,
    733100: [
      r`\[\s*${asa("DATA", "drop_type", "burst.object")}\s*\] drop ${asa("DATA", "drop_rate_id", "burst.id")} exceeded\.`,
      rate("burst", burst("rate_current_burst", "current_rate"), burst("rate_max_burst", "configured_rate")),
      rate("average", burst("rate_current_avg", "avg_rate"), burst("rate_max_avg", "configured_avg_rate")),
      `Cumulative total count is ${burst("total_count", "cumulative_count")}`,
    ].join(" "),
  };
}

export function cisco(naming: Naming): Definitions {
  const { field, count } = naming;
  const { asa, src, dst } = partsOf(naming);
  const messages = [failover, accessControl, connections, tunnelsAndThreats].flatMap((of) =>
    Object.entries(of(naming)),
  );
  return {
    ...Object.fromEntries(messages.map(([numbers, pattern]) => [`CISCOFW${numbers}`, pattern])),
    CISCOTIMESTAMP: "%{MONTH} +%{MONTHDAY} (?:%{YEAR} )?%{TIME}",
    CISCOTAG: r`[A-Z\d]+-\d+-[A-Z\d_]+`,
    CISCO_TAGGED_SYSLOG:
      `^<${count("syslog_pri", "log.syslog.priority")}>%{CISCOTIMESTAMP:timestamp}` +
      `${optional(` ${field("SYSLOGHOST", "sysloghost", "host.hostname")}`)} ?: %${asa("CISCOTAG", "ciscotag", "tag")}:`,
    CISCO_ACTION:
      "Built|created|permitted|est-allowed|requested|Teardown|deleted|Deny|[Dd]enied(?: by ACL)??|discarded|Dropping",
    CISCO_DIRECTION: "(?:[Ii]n|[Oo]ut)bound",
    CISCO_XLATE_TYPE: "dynamic|static",
    CISCO_REASON: anyOf(
      "DNS (?:Query|Response)",
      "Duplicate TCP SYN",
      "Failed to locate egress interface",
      "Invalid transport field",
      "No matching connection",
      r`(?:\b\w+\b\s*)*`,
    ),
    CISCO_INTERVAL: r`\d+-second interval|first hit`,
    CISCO_HITCOUNT_INTERVAL:
      `hit-cnt ${asa("INT", "hit_count", "hit_count:int")} ` +
      anyOf(`${asa("INT", "interval", "interval:int")}-second interval`, "first hit"),
    CISCO_SRC_IP_USER: src.withUser,
    CISCO_DST_IP_USER: dst.withUser,
    CISCO_SRC_HOST_PORT_USER: src.withHost,
    CISCO_DST_HOST_PORT_USER: dst.withHost,
  };
}
