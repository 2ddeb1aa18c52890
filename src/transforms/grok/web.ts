// The logs of Apache httpd, HAProxy, Squid and Amazon's web services.
import { credentials, spaced } from "./basic.ts";
import { anyOf, type Definitions, type Naming, optional, orDash, r } from "./naming.ts";

/** A request's first line. `target` is the pattern of its URL. */
function requestLine({ field }: Naming, target: string): string {
  const version = optional(` HTTP/${field("NUMBER", "httpversion", "http.version")}`);
  return `${field("WORD", "verb", "http.request.method")} ${field(target, "request", "url.original")}${version}`;
}

/** The legacy set keeps a header's quotes. */
const quotedHeader = ({ pick }: Naming, legacy: string, ecs: string): string =>
  pick(`%{QS:${legacy}}`, `"${orDash(`%{DATA:${ecs}}`)}"`);

export function httpd(naming: Naming): Definitions {
  const { field, count, unless } = naming;
  const client = field("IPORHOST", "clientip", "source.address");
  const level = field("LOGLEVEL", "loglevel", "log.level");
  const time = r`\[%{HTTPDERROR_DATE:timestamp}\]`;
  const proxyError =
    r` \(${field("POSINT", "proxy_errorcode", "apache.error.proxy.error.code")}\)` +
    `${field("DATA", "proxy_message", "apache.error.proxy.error.message")}:`;
  return {
    HTTPDUSER: "%{EMAILADDRESS}|%{USER}",
    HTTPD_COMMONLOG: [
      client,
      unless("-", field("NOTSPACE", "ident", "apache.access.user.identity")),
      unless("-", field("NOTSPACE", "auth", "user.name")),
      r`\[%{HTTPDATE:timestamp}\]`,
      `"${anyOf(requestLine(naming, "NOTSPACE"), field("DATA", "rawrequest", ""))}"`,
      orDash(count("response", "http.response.status_code")),
      orDash(count("bytes", "http.response.body.bytes")),
    ].join(" "),
    HTTPD_COMBINEDLOG: [
      "%{HTTPD_COMMONLOG}",
      quotedHeader(naming, "referrer", "http.request.referrer"),
      quotedHeader(naming, "agent", "user_agent.original"),
    ].join(" "),
    COMMONAPACHELOG: "%{HTTPD_COMMONLOG}",
    COMBINEDAPACHELOG: "%{HTTPD_COMBINEDLOG}",

    HTTPDERROR_DATE: spaced("DAY MONTH MONTHDAY TIME YEAR"),
    HTTPD20_ERRORLOG: r`${time} \[${level}\]${optional(r` \[client ${client}\]`)} (?<message>.*)`,
    HTTPD24_ERRORLOG: [
      r`${time} \[${field("WORD", "module", "apache.error.module")}?:${level}\]`,
      r` \[pid ${count("pid", "process.pid")}${optional(`:tid ${count("tid", "process.thread.id")}`)}\]`,
      optional(proxyError),
      optional(r` \[client ${client}${optional(`:${count("clientport", "source.port")}`)}\]`),
      optional(` ${field("DATA", "errorcode", "error.code")}:`),
      " (?<message>.*)",
    ].join(""),
    HTTPD_ERRORLOG: "%{HTTPD20_ERRORLOG}|%{HTTPD24_ERRORLOG}",
  };
}

export function haproxy({ field, count, pick, unless }: Naming): Definitions {
  const own = (pattern: string, legacy: string, ecs = legacy): string => field(pattern, legacy, `haproxy.${ecs}`);
  const timer = (legacy: string, ecs: string): string => unless("-1", own("INT", legacy, `${ecs}_ms:int`));
  const cookie = (side: string): string =>
    unless("-", own("DATA", `captured_${side}_cookie`, `http.${side}.captured_cookie`));
  const part = (pattern: string, name: string): string => field(pattern, `haproxy_${name}`, "");

  const prefix = [
    anyOf(
      field("SYSLOGTIMESTAMP", "syslog_timestamp", "timestamp"),
      field("TIMESTAMP_ISO8601", "timestamp8601", "timestamp"),
    ),
    field("IPORHOST", "syslog_server", "host.hostname"),
    "%{SYSLOGPROG}:",
  ];
  const route = [
    `${field("IP", "client_ip", "source.address")}:${count("client_port", "source.port")}`,
    r`\[${own("HAPROXYDATE", "accept_date", "request_date")}\]`,
    own("NOTSPACE", "frontend_name"),
    `${own("NOTSPACE", "backend_name")}/${unless("<NOSRV>", own("NOTSPACE", "server_name"))}`,
  ];
  const waits = [timer("time_queue", "total_waiting_time"), timer("time_backend_connect", "connection_wait_time")];
  const total = own("NOTSPACE", "time_duration", "total_time_ms");
  const bytes = pick("%{NOTSPACE:bytes_read}", "%{INT:source.bytes:int}");
  const connections = {
    actconn: "active",
    feconn: "frontend",
    beconn: "backend",
    srvconn: "server",
    retries: "retries",
  };
  const load = [
    own("NOTSPACE", "termination_state"),
    Object.entries(connections)
      .map(([legacy, ecs]) => own("INT", legacy, `connections.${ecs}:int`))
      .join("/"),
    `${own("INT", "srv_queue", "server_queue:int")}/${own("INT", "backend_queue", "backend_queue:int")}`,
  ];
  const exchange = [
    [
      timer("time_request", "http.request.time_wait"),
      ...waits,
      timer("time_backend_response", "http.request.time_wait_without_data"),
      total,
    ].join("/"),
    count("http_status_code", "http.response.status_code"),
    bytes,
    cookie("request"),
    cookie("response"),
  ];
  return {
    HAPROXYTIME: r`${part("HOUR", "hour")}:${part("MINUTE", "minute")}:${part("SECOND", "second")}(?!\d)`,
    HAPROXYDATE:
      `${part("MONTHDAY", "monthday")}/${part("MONTH", "month")}/${part("YEAR", "year")}:` +
      r`${part("HAPROXYTIME", "time")}\.${part("INT", "milliseconds")}`,
    HAPROXYCAPTUREDREQUESTHEADERS: own("DATA", "captured_request_headers", "http.request.captured_headers"),
    HAPROXYCAPTUREDRESPONSEHEADERS: own("DATA", "captured_response_headers", "http.response.captured_headers"),
    HAPROXYURI: [
      optional(`${field("URIPROTO", "http_proto", "url.scheme")}://`),
      credentials(field("USER", "http_user", "url.username")),
      optional(pick("%{URIHOST:http_host}", "%{ELB_URIHOST}")),
      optional(pick("%{URIPATHPARAM:http_request}", "%{ELB_URIPATHQUERY}")),
    ].join(""),
    HAPROXYHTTPREQUESTLINE:
      `<BADREQ>|${field("WORD", "http_verb", "http.request.method")} ${field("HAPROXYURI", "", "url.original")}` +
      optional(` HTTP/${field("NUMBER", "http_version", "http.version")}`),
    // A long line is cut off, so it may end anywhere in its request.
    HAPROXYHTTPBASE:
      [...route, ...exchange, ...load].join(" ") +
      optional(r` \{%{HAPROXYCAPTUREDREQUESTHEADERS}\}(?: \{%{HAPROXYCAPTUREDRESPONSEHEADERS}\})?(?= "|$)`) +
      optional(' "%{HAPROXYHTTPREQUESTLINE}?"?'),
    HAPROXYHTTP: [...prefix, "%{HAPROXYHTTPBASE}"].join(" "),
    HAPROXYTCP: [...prefix, ...route, [...waits, total].join("/"), bytes, ...load].join(" "),
  };
}

export function squid({ field, count, pick, unless }: Naming): Definitions {
  return {
    SQUID3_STATUS: pick("%{NONNEGINT:status_code}", "0+|%{POSINT:http.response.status_code:int}"),
    SQUID3: [
      "%{NUMBER:timestamp}",
      count("duration", "squid.request.duration"),
      field("IP", "client_address", "source.ip"),
      `${field("WORD", "cache_result", "event.action")}/%{SQUID3_STATUS}`,
      count("bytes", "http.response.bytes"),
      field("WORD", "request_method", "http.request.method"),
      field("NOTSPACE", "url", "url.original"),
      unless("-", field("NOTSPACE", "user", "user.name")),
      `${field("WORD", "hierarchy_code", "squid.hierarchy_code")}/${orDash(field("IPORHOST", "server", "destination.address"))}`,
      unless("-", field("NOTSPACE", "content_type", "http.response.mime_type")),
    ].join(r`\s+`),
  };
}

export function s3(naming: Naming): Definitions {
  const { field, pick, unless } = naming;
  const own = (pattern: string, legacy: string, ecs = legacy): string => field(pattern, legacy, `aws.s3access.${ecs}`);
  const number = (legacy: string, ecs = legacy): string => orDash(own("INT", `${legacy}:int`, `${ecs}:int`));
  const later = ["host_id", "signature_version", "", "authentication_type", "host_header", "tls_version"].map((name) =>
    orDash(name ? own("NOTSPACE", name) : "%{NOTSPACE:tls.cipher}"),
  );
  return {
    S3_REQUEST_LINE: requestLine(naming, "NOTSPACE") + pick("|%{DATA:rawrequest}", ""),
    S3_ACCESS_LOG:
      [
        own("WORD", "owner", "bucket_owner"),
        own("NOTSPACE", "bucket"),
        r`\[%{HTTPDATE:timestamp}\]`,
        orDash(field("IP", "clientip", "client.ip")),
        unless("-", field("NOTSPACE", "requester", "client.user.id")),
        own("NOTSPACE", "request_id"),
        own("NOTSPACE", "operation"),
        unless("-", own("NOTSPACE", "key")),
        orDash(`"${own("S3_REQUEST_LINE", "", "request_uri")}"`),
        orDash(field("INT", "response:int", "http.response.status_code:int")),
        orDash(own("NOTSPACE", "error_code")),
        number("bytes", "bytes_sent"),
        number("object_size"),
        number("request_time_ms", "total_time"),
        number("turnaround_time_ms", "turn_around_time"),
        orDash(quotedHeader(naming, "referrer", "http.request.referrer")),
        orDash(pick('"?%{QS:agent}"?', quotedHeader(naming, "", "user_agent.original"))),
        orDash(own("NOTSPACE", "version_id")),
      ].join(" ") + pick("", optional(` ${later.join(" ")}`)),
  };
}

export function elb(naming: Naming): Definitions {
  const { field, pick, unless } = naming;
  const number = (legacy: string, ecs: string): string => field("INT", `${legacy}:int`, `${ecs}:int`);
  const seconds = (name: string): string =>
    unless("-1", field("NUMBER", `${name}_processing_time:float`, `aws.elb.${name}_processing_time.sec:float`));
  const later = [
    quotedHeader(naming, "", "user_agent.original"),
    orDash("%{NOTSPACE:tls.cipher}"),
    orDash("%{NOTSPACE:aws.elb.ssl_protocol}"),
  ];
  return {
    ELB_URIHOST: pick("%{URIHOST:urihost}", "%{IPORHOST:url.domain}(?::%{POSINT:url.port:int})?"),
    ELB_URIPATHQUERY:
      field("URIPATH", "path", "url.path") + optional(pick("%{URIPARAM:params}", r`\?%{URIQUERY:url.query}`)),
    ELB_URIPATHPARAM: "%{ELB_URIPATHQUERY}",
    ELB_URI:
      `${field("URIPROTO", "proto", "url.scheme")}://${credentials(field("USER", "", "url.username"))}` +
      "%{ELB_URIHOST}?%{ELB_URIPATHQUERY}?",
    ELB_REQUEST_LINE: anyOf(requestLine(naming, "ELB_URI"), field("DATA", "rawrequest", "")),
    ELB_V1_HTTP_LOG:
      [
        "%{TIMESTAMP_ISO8601:timestamp}",
        field("NOTSPACE", "elb", "aws.elb.name"),
        `${field("IP", "clientip", "source.ip")}:${number("clientport", "source.port")}`,
        orDash(`${field("IP", "backendip", "aws.elb.backend.ip")}:${number("backendport", "aws.elb.backend.port")}`),
        ...["request", "backend", "response"].map(seconds),
        orDash(number("response", "http.response.status_code")),
        orDash(number("backend_response", "aws.elb.backend.http.response.status_code")),
        number("received_bytes", "http.request.body.bytes"),
        number("bytes", "http.response.body.bytes"),
        '"%{ELB_REQUEST_LINE}"',
      ].join(" ") + pick("", optional(` ${later.join(" ")}`)),
    ELB_ACCESS_LOG: "%{ELB_V1_HTTP_LOG}",
  };
}

export function cloudFront({ field, pick, unless }: Naming): Definitions {
  const own = (name: string): string => `aws.cloudfront.${name}`;
  const cell = (legacy: string, ecs = own(legacy)): string => field(r`[^\t\n]*`, legacy, ecs);
  const number = (legacy: string, ecs: string): string => field("INT", `${legacy}:int`, `${ecs}:int`);
  const later = [
    "HTTP/%{NUMBER:http.version}",
    cell("fle_status"),
    cell("fle_encrypted_fields"),
    "%{INT:source.port:int}",
    `%{NUMBER:${own("time_to_first_byte")}:float}`,
    cell("x_edge_detailed_result_type"),
    cell("", "http.request.mime_type"),
    ...["size", "range.start", "range.end"].map((name) => number("", own(`http.request.${name}`))),
  ];
  return {
    CLOUDFRONT_ACCESS_LOG:
      [
        `(?<timestamp>${spaced("YEAR-MONTHNUM-MONTHDAY\tTIME")})`,
        cell("x_edge_location"),
        orDash(number("sc_bytes", "destination.bytes")),
        field("IPORHOST", "clientip", "source.ip"),
        cell("cs_method", "http.request.method"),
        cell("cs_host", "url.domain"),
        cell("cs_uri_stem", "url.path"),
        unless("000", number("sc_status", "http.response.status_code")),
        unless("-", cell("referrer", "http.request.referrer")),
        cell("agent", "user_agent.original"),
        unless("-", cell("cs_uri_query", "url.query")),
        unless("-", cell("cookies", own("http.request.cookie"))),
        cell("x_edge_result_type"),
        cell("x_edge_request_id"),
        cell("x_host_header", own("http.request.host")),
        cell("cs_protocol", "network.protocol"),
        orDash(number("cs_bytes", "source.bytes")),
        field("NUMBER", "time_taken:float", own("time_taken:float")),
        unless("-", cell("x_forwarded_for", "network.forwarded_ip")),
        unless("-", cell("ssl_protocol")),
        unless("-", cell("ssl_cipher", "tls.cipher")),
        cell("x_edge_response_result_type"),
      ].join("\t") + pick("", optional(`\t${later.map(orDash).join("\t")}`)),
  };
}
