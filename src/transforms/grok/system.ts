// Syslog, and the logs of BIND and Exim.
import { spaced } from "./basic.ts";
import { anyOf, type Definitions, type Naming, optional, orDash, r, references } from "./naming.ts";

export function syslog({ field, count, pick }: Naming): Definitions {
  const host = field("SYSLOGHOST", "logsource", "host.hostname");
  const user = field("USER", "user", "user.name");
  const token = (legacy: string, ecs: string): string => field("SYSLOG5424PRINTASCII", legacy, ecs);
  const header = [
    field("TIMESTAMP_ISO8601", "syslog5424_ts", "timestamp"),
    field("IPORHOST", "syslog5424_host", "host.hostname"),
    token("syslog5424_app", "process.name"),
    pick(token("syslog5424_proc", ""), "%{POSINT:process.pid:int}"),
    token("syslog5424_msgid", "event.code"),
    field("SYSLOG5424SD", "syslog5424_sd", "system.syslog.structured_data"),
  ];
  const pam = [
    field("WORD", "pam_module", "system.auth.pam.module"),
    r`\(${field("DATA", "pam_caller", "system.auth.pam.origin")}\): `,
    `session ${field("WORD", "pam_session_state", "system.auth.pam.session_state")} `,
    `for user ${field("USERNAME", "username", "user.name")}`,
    optional(` by ${field("GREEDYDATA", "pam_by", "")}`),
  ];
  return {
    PROG: r`[[:graph:]&&[^\[\]]]+`,
    SYSLOGHOST: "%{IPORHOST}",
    SYSLOGPROG:
      field("PROG", "program", "process.name") + optional(r`\[${field("POSINT", "pid", "process.pid:int")}\]`),
    SYSLOGFACILITY: `<${count("facility", "log.syslog.facility.code")}.${count("priority", "log.syslog.priority")}>`,
    SYSLOGBASE: `%{SYSLOGTIMESTAMP:timestamp}(?: %{SYSLOGFACILITY})? ${host} %{SYSLOGPROG}:`,
    SYSLOGBASE2:
      anyOf("%{SYSLOGTIMESTAMP:timestamp}", field("TIMESTAMP_ISO8601", "timestamp8601", "timestamp")) +
      `(?: %{SYSLOGFACILITY})?${pick(` ${host}`, optional(` ${host}`))}(?: %{SYSLOGPROG}:)?`,
    SYSLOGLINE: "%{SYSLOGBASE2} (?<message>.*)",
    SYSLOGPAMSESSION: `%{SYSLOGBASE} (?<message>${pam.join("")}.*)`,
    CRON_ACTION: "[ [:upper:]]+",
    CRONLOG: r`%{SYSLOGBASE} \(${user}\) ${field("CRON_ACTION", "action", "system.cron.action")} \((?<message>.*?)\)`,

    SYSLOG5424PRINTASCII: "[[:graph:]]+",
    SYSLOG5424PRI: `<${field("NONNEGINT", "syslog5424_pri", "log.syslog.priority:int")}>`,
    SYSLOG5424SD: r`\[.*?\]+`,
    SYSLOG5424BASE:
      `%{SYSLOG5424PRI}${field("NONNEGINT", "syslog5424_ver", "system.syslog.version")} +` +
      `${header.map(orDash).join(" +")}?`,
    SYSLOG5424LINE: `%{SYSLOG5424BASE} +${field(".*", "syslog5424_msg", "message")}`,
  };
}

export function bind({ field, count, pick }: Naming): Definitions {
  const type = pick("(?<querytype>.*)", "%{BIND9_DNSTYPE:dns.question.type}(?: (?<bind.log.question.flags>.*?))?");
  return {
    BIND9_TIMESTAMP: spaced("MONTHDAY-MONTH-YEAR TIME"),
    BIND9_DNSTYPE: r`[A-Z][A-Z\d]*`,
    BIND9_CATEGORY: "queries",
    BIND9_QUERYLOGBASE: [
      r`client(?: @0x\h+)? ${field("IP", "clientip", "client.ip")}#${count("clientport", "client.port")}`,
      r`\(${field(".*", "query", "bind.log.question.name")}\): query:`,
      field(".*", "query", "dns.question.name"),
      field("(?:IN)", "", "dns.question.class"),
      type,
      r`\(${field("IP", "dns", "server.ip")}\)`,
    ].join(" "),
    BIND9_QUERYLOG:
      `%{BIND9_TIMESTAMP:timestamp} ${field("BIND9_CATEGORY", "", "bind.log.category")}: ` +
      `${field("LOGLEVEL", "loglevel", "log.level")}: %{BIND9_QUERYLOGBASE}`,
    BIND9: "%{BIND9_QUERYLOG}",
  };
}

export function exim({ field, count, pick }: Naming): Definitions {
  const own = (pattern: string, legacy: string, ecs: string): string =>
    field(pattern, `exim_${legacy}`, ecs && `exim.log.${ecs}`);
  const tagged = {
    EXIM_REMOTE_HOST:
      `H=${optional(`${field("NOTSPACE", "remote_hostname", "source.address")} `)}` +
      optional(r`\(${field("NOTSPACE", "remote_heloname", "exim.log.remote_address")}\) `) +
      r`\[${field("IP", "remote_host", "source.ip")}\]${optional(`:${count("remote_port", "source.port")}`)}`,
    EXIM_INTERFACE: r`I=\[${field("IP", "exim_interface", "destination.ip")}\]:${count("exim_interface_port", "destination.port")}`,
    EXIM_PROTOCOL: `P=${field("NOTSPACE", "protocol", "network.protocol")}`,
    EXIM_MSG_SIZE: `S=${own("INT", "msg_size", "message.size:int")}`,
    EXIM_HEADER_ID: `id=${own("NOTSPACE", "header_id", "header_id")}`,
    EXIM_SUBJECT: pick("T=%{QS:exim_subject}", 'T="%{EXIM_QUOTED_CONTENT:exim.log.message.subject}"'),
    EXIM_UNKNOWN_FIELD: r`[[:alnum:]]{1,4}=${pick(r`\S+`, r`(?:%{QS}|\S+)`)}`,
  };
  const day = [own("YEAR", "year", ""), own("MONTHNUM", "month", ""), own("MONTHDAY", "day", "")];
  return {
    ...tagged,
    EXIM_MSGID: "[[:alnum:]]{6}-(?:[[:alnum:]]{11}-[[:alnum:]]{4}|[[:alnum:]]{6}-[[:alnum:]]{2})",
    EXIM_FLAGS: r`[<=]=|[-*<=>]>|\*\*`,
    EXIM_DATE: `${day.join("-")} ${own("TIME", "time", "")}`,
    EXIM_PID: r`\[${count("pid", "process.pid")}\]`,
    EXIM_QT: Array.from("ywdhms", (unit) => optional(r`\d+${unit}`)).join(""),
    EXIM_QUOTED_CONTENT: r`[^"\\]*(?:\\.[^"\\]*)*`,
    EXIM_EXCLUDE_TERMS: anyOf(
      "(?:End|Start) queue run",
      "Message is frozen",
      "another process is handling this message",
      ` ${anyOf(
        "Warning:",
        "no immediate delivery:",
        "no (?:host name|IP address) found for (?:host|IP address)",
        "retry time not reached",
        "unexpected disconnection while reading SMTP command",
      )} `,
    ),
    EXIM_NAMED_FIELDS: `(?: ${anyOf(...references(Object.keys(tagged)))})*`,
    EXIM_MESSAGE_ARRIVAL:
      `%{EXIM_DATE:timestamp}(?: %{EXIM_PID})? ${own("EXIM_MSGID", "msgid", "message.id")} ${own("<=", "flags", "flags")} ` +
      `${own("[a-z:] ", "status", "status")}?${own("EMAILADDRESS", "sender_email", "sender.email")}%{EXIM_NAMED_FIELDS}` +
      optional(
        pick("", optional(" from <?(?<exim.log.sender.original>.*?)>?")) +
          ` for ${own("EMAILADDRESS", "recipient_email", "recipient.email")}`,
      ),
    EXIM: "%{EXIM_MESSAGE_ARRIVAL}",
  };
}
