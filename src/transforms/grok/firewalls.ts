// The logs of Juniper's firewalls, and of Linux's with the prefixes that Shorewall and SuSEfirewall2 add.
import { anyOf, type Definitions, type Naming, optional, r } from "./naming.ts";

/** `name=value` for each entry, with white space between them. */
const pairs = (values: Record<string, string>): string =>
  Object.entries(values)
    .map(([name, value]) => `${name}=${value}`)
    .join(r`\s+`);

export function netScreen({ field, count, pick }: Naming): Definitions {
  const own = (pattern: string, legacy: string, ecs = legacy): string => field(pattern, legacy, `netscreen.${ecs}`);
  const translated = (side: string, role: string): string =>
    pairs({
      [`${side}-xlated ip`]: field("IP", `${side}_xlated_ip`, `${role}.nat.ip`),
      port: count(`${side}_xlated_port`, `${role}.nat.port`),
    });
  const header = [
    field("SYSLOGTIMESTAMP", "date", "timestamp"),
    field("IPORHOST", "device", "observer.hostname"),
    `${field("NOTSPACE", "", "observer.name")}:`,
    field("NetScreen", "", "observer.product"),
    `device_id=${own("WORD", "device_id")}.*?` +
      optional(r`system-\w+-${field("INT", "", "event.code")}\(${own("WORD", "", "session.type")}\)`),
  ];
  const always = pairs({
    start_time: pick("%{QS:start_time}", '"%{DATA:netscreen.session.start_time}"'),
    duration: own("INT", "duration", "session.duration:int"),
    policy_id: own("INT", "policy_id"),
    service: own("DATA", "service"),
    proto: own("INT", "proto", "protocol_number:int"),
    "src zone": field("WORD", "src_zone", "observer.ingress.zone"),
    "dst zone": field("WORD", "dst_zone", "observer.egress.zone"),
    action: field("WORD", "action", "event.action"),
    sent: count("sent", "source.bytes"),
    rcvd: count("rcvd", "destination.bytes"),
    src: field("IPORHOST", "src_ip", "source.address"),
    dst: field("IPORHOST", "dst_ip", "destination.address"),
  });
  const sometimes = [
    pairs({ src_port: count("src_port", "source.port"), dst_port: count("dst_port", "destination.port") }),
    `${translated("src", "source")} ${translated("dst", "destination")}`,
    pairs({
      session_id: own("INT", "session_id", "session.id"),
      reason: own("GREEDYDATA", "reason", "session.reason"),
    }),
  ].map((part) => pick(` ${part}`, optional(` ${part}`)));
  return { NETSCREENSESSIONLOG: `${header.join(" ")}: ${always}${sometimes.join("")}` };
}

export function junos({ field, count, unless }: Naming): Definitions {
  const srx = (pattern: string, legacy: string, ecs: string): string => field(pattern, legacy, `juniper.srx.${ecs}`);
  const socket = (legacy: string, ecs: string): string =>
    `${field("IP", `${legacy}-ip`, `${ecs}.ip`)}/${count(`${legacy}-port`, `${ecs}.port`)}`;
  const tag = `${srx("RT_FLOW_TAG", "event", "tag")}:`;
  const flow = `${socket("src", "source")}->${socket("dst", "destination")} ${srx("DATA", "service", "service_name")}`;
  const protocol = field("INT", "protocol-id", "network.iana_number");
  const policy = [
    field("DATA", "policy-name", "rule.name"),
    field("DATA", "from-zone", "observer.ingress.zone"),
    field("DATA", "to-zone", "observer.egress.zone"),
  ];
  const session = [
    flow,
    `${socket("nat-src", "source.nat")}->${socket("nat-dst", "destination.nat")}`,
    ...["src", "dst"].map((side) => unless("None", srx("DATA", `${side}-nat-rule-name`, `${side}_nat_rule_name`))),
    protocol,
    ...policy,
    srx("INT", "session-id", "session_id"),
  ];
  const totals = [
    r`\d+\(${count("sent", "source.bytes")}\)`,
    r`\d+\(${count("received", "destination.bytes")}\)`,
    srx("INT", "elapsed-time", "elapsed_time:int"),
  ];
  return {
    RT_FLOW_TAG: "RT_FLOW_SESSION_(?:CLOSE|CREATE|DENY)",
    RT_FLOW_EVENT: "%{RT_FLOW_TAG}",
    RT_FLOW1: [tag, `${srx("GREEDYDATA", "close-reason", "reason")}:`, ...session, ...totals, ".*"].join(" "),
    RT_FLOW2: [tag, "session created", ...session, ".*"].join(" "),
    RT_FLOW3: [tag, "session denied", flow, r`${protocol}\(\d+\)`, ...policy, ".*"].join(" "),
  };
}

export function iptables({ field, pick }: Naming): Definitions {
  const own = (pattern: string, name: string): string => field(pattern, "", `iptables.${name}`);
  const nf = (pattern: string, legacy: string, ecs: string): string => field(pattern, `nf_${legacy}`, ecs);
  const addresses = (pattern: string): Definitions => ({
    SRC: nf(pattern, "src_ip", "source.ip"),
    DST: nf(pattern, "dst_ip", "destination.ip"),
  });
  const hex = (name: string): string => `(?:0x${own("BASE16NUM", name)}|0)?`;
  const [length, hops] = [`${own("INT", "length:int")}?`, `${own("INT", "ttl:int")}?`];
  const devices = pairs({
    IN: `${nf("NOTSPACE", "in_interface", "observer.ingress.interface.name")}?`,
    OUT: `${nf("NOTSPACE", "out_interface", "observer.egress.interface.name")}?`,
  });
  const frame = r`MAC=${nf("COMMONMAC", "dst_mac", "destination.mac")}?(?::${nf("COMMONMAC", "src_mac", "source.mac")})?[\h:]*`;
  const link = r`${devices}\s+(?:${frame}\s+)?`;
  const protocol = `PROTO=${nf("WORD", "protocol", "network.transport")}?`;
  const ports = pairs({
    SPT: `${nf("INT", "src_port", "source.port:int")}?`,
    DPT: `${nf("INT", "dst_port", "destination.port:int")}?`,
  });
  const legacyHeader = ["LEN", "TOS", "PREC", "TTL", "ID"].map((name) => `${name}=%{WORD:nf_${name.toLowerCase()}}`);
  const shorewall = [
    `%{SYSLOGTIMESTAMP:timestamp} ${nf("WORD", "host", "observer.hostname")} .*Shorewall`,
    `${nf("WORD", "action1", "shorewall.firewall.type")}?`,
    `${nf("WORD", "action2", "shorewall.firewall.action")}?.*`,
  ];
  return {
    IPTABLES_TCP_FLAGS: "(?:(?:ACK|CWR|ECE|FIN|PSH|RST|SYN|URG) )*",
    IPTABLES_TCP_PART:
      ["SEQ", "ACK"].map((name) => optional(r`${name}=${own("INT", `tcp.${name.toLowerCase()}:int`)}\s+`)).join("") +
      pairs({ WINDOW: own("INT", "tcp.window:int"), RES: hex("tcp_reserved_bits") }) +
      r`\s+${own("IPTABLES_TCP_FLAGS", "tcp.flags")}`,
    IPTABLES4_FRAG: "(?:CE|[DM]F)?",
    IPTABLES4_PART:
      pairs({
        ...addresses("IPV4"),
        LEN: length,
        TOS: hex("tos"),
        PREC: hex("precedence_bits"),
        TTL: hops,
        ID: `${own("INT", "id")}?`,
      }) + r`\s+${own("IPTABLES4_FRAG", "fragment_flags")}(?:\s*FRAG: ?${own("INT", "fragment_offset:int")})?`,
    IPTABLES6_PART: pairs({
      ...addresses("IPV6"),
      LEN: length,
      TC: hex("tos"),
      HOPLIMIT: hops,
      FLOWLBL: `${own("INT", "flow_label")}?`,
    }),
    IPTABLES: r`${link}(?:%{IPTABLES4_PART}|%{IPTABLES6_PART}).*?${protocol}(?:\s+${ports}\s*%{IPTABLES_TCP_PART}?)?`,
    SHOREWALL:
      shorewall.join(":") +
      pick(`${link}${[pairs(addresses("IPV4")), ...legacyHeader, protocol, ports].join(".*?")}.*`, "%{IPTABLES}"),
    SFW2_LOG_PREFIX: `SFW2-INext-${nf("NOTSPACE", "action", "suse.firewall.action")}`,
    SFW2:
      r`(?<timestamp>${anyOf("%{SYSLOGTIMESTAMP}", "%{TIMESTAMP_ISO8601}")})\s*${field("HOSTNAME", "", "observer.hostname")}` +
      pick(r`\s*kernel\S+\s*(?:%{NAGIOSTIME}\s*)?`, ".*?") +
      r`${field("SFW2_LOG_PREFIX", "", "suse.firewall.log_prefix")}\s*%{IPTABLES}`,
  };
}
