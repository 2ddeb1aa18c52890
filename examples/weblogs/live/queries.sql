INSERT INTO TABLE weblogs_live (uid, seconds, clientip, request, status, size)
VALUES ('by-hand', 1772442100, '203.0.113.9', 'GET /gone.html HTTP/1.1', 410, 0);
SELECT uid, from_unixtime(seconds), request FROM weblogs_live WHERE status = 410;
SELECT count(*), sum(size) FROM weblogs_live;
