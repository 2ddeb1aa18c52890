apiVersion: tributary.dev/v1alpha1
kind: Connection
metadata:
  name: clicks-kafka
spec:
  kafka:
    brokers:
      - kafka:9092
---
apiVersion: tributary.dev/v1alpha1
kind: Connection
metadata:
  name: clicks-key
spec:
  hashKey:
    key:
      secretKeyRef:
        name: clicks-key
        key: key
---
apiVersion: tributary.dev/v1alpha1
kind: Connection
metadata:
  name: clicks-files
spec:
  http:
    # FILL IN (logstash.conf:52): the server of data files is not in this file. Serve
    #   GeoLite2-Country.mmdb there, or use HDFS.
    url: http://fill-in.invalid
---
apiVersion: tributary.dev/v1alpha1
kind: Connection
metadata:
  name: clicks-database
spec:
  jdbc:
    url: jdbc:postgresql://db:5432/shop
    username: etl
    password:
      secretKeyRef:
        name: clicks-database
        key: password
---
apiVersion: tributary.dev/v1alpha1
kind: Connection
metadata:
  name: clicks-search
spec:
  elasticsearch:
    url: https://search-es-http:9200
    username: tributary
    password:
      secretKeyRef:
        name: clicks-search
        key: password
    tls:
      ca:
        secretKeyRef:
          name: clicks-search
          key: ca.crt
---
apiVersion: tributary.dev/v1alpha1
kind: StreamIngest
metadata:
  name: clicks
spec:
  source:
    kafka:
      connection: clicks-kafka
      topics: [clicks]
      group: clicks
      startFrom: earliest
      valueFormat: json
  transforms:
    - date:
        field: "@timestamp"
      tagOnFailure: [_timestampparsefailure]
      failureField: "@temp.failed1"
    - rename:
        "@timestamp": _@timestamp
      when: doc[?"@temp"].?failed1.hasValue()
    - set:
        "@timestamp": meta.timestamp
      when: doc[?"@timestamp"].orValue(null) == null
    - hash:
        fields: [email]
        connection: clicks-key
        algorithm: sha256
    - filter: '!(doc.?path.orValue(null) == "/health" || type(doc.?agent.orValue(null)) == string && doc.agent.matches("(?i)bot\\b"))'
    - date:
        field: time
        formats: [UNIX_MS]
        target: "@timestamp"
      tagOnFailure: [_dateparsefailure]
      failureField: "@temp.failed2"
    - remove: [time]
      when: doc.?time.orValue(null) != null && !doc[?"@temp"].?failed2.hasValue()
    - rename:
        ip: client.ip
    - set:
        "@temp.if1": type(doc.?path.orValue(null)) == string && doc.path.matches("(?m)^\\/products\\/")
    - set:
        tags: toList(doc.?tags) + ["_grokparsefailure"].filter(tag, !(tag in toList(doc.?tags)))
      when: doc[?"@temp"].?if1.orValue(false) && doc.?path.orValue(null) == null
    - grok:
        field: path
        patterns:
          - ^/products/%{INT:product_id:int}
        names: ECS
        append: true
      tagOnFailure: [_grokparsefailure]
      failureField: "@temp.failed3"
      when: doc[?"@temp"].?if1.orValue(false)
    - set:
        page: appended(doc.?page, "product")
      when: doc[?"@temp"].?if1.orValue(false) && doc.?path.orValue(null) != null && !doc[?"@temp"].?failed3.hasValue()
    - set:
        "@temp.if2": type(doc.?path.orValue(null)) == string && doc.path.matches("(?m)^\\/search")
      when: '!doc[?"@temp"].?if1.orValue(false)'
    - kv:
        field: path
        fieldSplit: ?&
        includeKeys: [q]
      tagOnFailure: [_kv_filter_error]
      when: '!doc[?"@temp"].?if1.orValue(false) && doc[?"@temp"].?if2.orValue(false)'
    - set:
        q: doc.q.urlDecode()
      when: '!doc[?"@temp"].?if1.orValue(false) && doc[?"@temp"].?if2.orValue(false) && type(doc.?q.orValue(null)) in [string, list]'
    - set:
        page: appended(doc.?page, "search")
      when: '!doc[?"@temp"].?if1.orValue(false) && doc[?"@temp"].?if2.orValue(false)'
    - set:
        page: appended(doc.?page, "other")
      when: '!doc[?"@temp"].?if1.orValue(false) && !doc[?"@temp"].?if2.orValue(false)'
    - set:
        tags: toList(doc.?tags) + ["_geoip_lookup_failure"].filter(tag, !(tag in toList(doc.?tags)))
      when: doc.?client.?ip.orValue(null) == null
    - geoip:
        field: client.ip
        database:
          connection: clicks-files
          path: /GeoLite2-Country.mmdb
        target: client
        names: ECS
        properties: [geo.country_iso_code, geo.country_name]
      tagOnFailure: [_geoip_lookup_failure]
    - userAgent:
        field: agent
        target: user_agent
        names: ECS
      tagOnFailure: []
      failureField: "@temp.failed6"
      when: '!(doc.?agent.orValue(null) in [null, ""])'
    - remove: [agent]
      when: '!(doc.?agent.orValue(null) in [null, ""]) && !doc[?"@temp"].?failed6.hasValue()'
    # NOTE (logstash.conf:64): the jdbc_streaming filter asks for many keys at once. The sync waits for a
    #   server that fails, where Logstash tagged the event and went on.
    - lookup:
        connection: clicks-database
        query: SELECT tier, id AS lookup_1 FROM customers
        key:
          lookup_1: doc.customer_id
        fields: [tier]
        target: "@metadata.customer"
        matches: All
        maxMatches: 9999
        cache:
          ttl: 60s
      when: '!(doc.?customer_id.orValue(null) in [null, false, "false", ""])'
    - set:
        "@metadata.customer": '[{"tier": dyn("unknown")}]'
      when: '!(doc.?customer_id.orValue(null) in [null, false, "false", ""]) && size(doc["@metadata"].customer) == 0'
    - set:
        tier: appended(doc.?tier, toText(doc[?"@metadata"].?customer[?0].?tier, "%{[@metadata][customer][0][tier]}"))
      when: '!(doc.?customer_id.orValue(null) in [null, false, "false", ""])'
    - remove: ["@metadata", "@temp"]
  target:
    connection: clicks-search
    indexExpression: '"clicks-" + timestamp(doc["@timestamp"]).format("yyyy.MM")'
    allowedIndices: [clicks-*]
    idExpression: string(doc.click_id)
