-- A database of version 1, which every later release must open.
PRAGMA application_id = 1299149925;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE field (id TEXT NOT NULL, name TEXT NOT NULL, scenario TEXT NOT NULL);
INSERT INTO "field" VALUES('greenhouse','greenhouse','format = 1
name = "greenhouse"
board = "pico-xbee"

[run]
drain_s = 3600.0

[field]
nodes = 3
size_m = [
    200.0,
    150.0,
    0.0,
]
size_for_nodes = 50
nodes_per_sink = 500
clock_ppm = 20.0

[link]
kind = "xbee"
turnaround_s = 0.02
channels = 1
power_dbm = 8
antenna_db = 0.0
noise_dbm = -103.4
exponent = 3.5
shadowing_db = 3.0
fading_db = 0.0
max_loss_db = 121.0
first_channel = 15
pan_id = 13106

[traffic]
interval_s = 300.0
packets = 288

[sensors.temperature_c]
driver = "sht4x"
mean = 22.0
swing = 5.0
spread = 1.0
noise = 0.08

[sensors.humidity_pct]
driver = "sht4x"
mean = 70.0
swing = 10.0
spread = 3.0
noise = 0.3

[aggregation]
scheme = "elmda-plus"

[aggregation.tolerance]
temperature_c = 0.25
humidity_pct = 0.25
');
CREATE TABLE health (
    node INTEGER NOT NULL,
    boot INTEGER NOT NULL,
    uptime_ms INTEGER NOT NULL,
    time_ms INTEGER,
    time_error_ms INTEGER,
    revision INTEGER NOT NULL UNIQUE,
    battery REAL,
    next_hop INTEGER,
    settings_version INTEGER NOT NULL,
    backlog INTEGER NOT NULL,
    reset_cause TEXT,
    UNIQUE (node, boot, uptime_ms)
);
INSERT INTO "health" VALUES(0,7,0,1800000000000,11,2,NULL,NULL,0,0,'power_on');
INSERT INTO "health" VALUES(1,1,40000,1800000100000,62,3,7.84313725490196067546e-01,0,0,0,'watchdog');
CREATE TABLE measurements (
    sample INTEGER NOT NULL REFERENCES samples ON DELETE CASCADE,
    sensor INTEGER NOT NULL,
    quantity TEXT NOT NULL,
    value REAL,
    decimals INTEGER NOT NULL,
    status TEXT NOT NULL,
    PRIMARY KEY (sample, sensor)
) WITHOUT ROWID;
INSERT INTO "measurements" VALUES(1,0,'temperature_c',21.5,2,'measured');
INSERT INTO "measurements" VALUES(1,1,'humidity_pct',60.0,2,'measured');
INSERT INTO "measurements" VALUES(2,0,'temperature_c',19.9,2,'measured');
INSERT INTO "measurements" VALUES(2,1,'humidity_pct',NULL,2,'unknown');
CREATE TABLE nodes (
    node INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    x_m REAL NOT NULL,
    y_m REAL NOT NULL,
    depth_m REAL NOT NULL,
    heard_ms INTEGER,
    newest_sample INTEGER,
    settings_version INTEGER NOT NULL DEFAULT 0,
    dropped INTEGER NOT NULL DEFAULT 0, -- packets that a sink overwrote before any gateway had them
    board_dropped INTEGER NOT NULL DEFAULT 0 -- the present board's own count of those
);
INSERT INTO "nodes" VALUES(0,'0','sink',100.0,75.0,0.0,1800000100000,NULL,0,0,0);
INSERT INTO "nodes" VALUES(1,'1','sensor',3.59940023905283936747e+01,6.71401569026712650165e+01,0.0,1800000100000,1,0,0,0);
INSERT INTO "nodes" VALUES(2,'2','sensor',3.09774270338289525739e+01,1.25690258121444628611e+02,0.0,1800000100000,2,0,0,0);
CREATE TABLE observations (node INTEGER NOT NULL, frame INTEGER NOT NULL, step INTEGER NOT NULL);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    given_ms INTEGER NOT NULL,
    key TEXT NOT NULL,
    value REAL NOT NULL,
    node INTEGER, -- NULL for every mote
    air_name TEXT NOT NULL,
    air_value INTEGER NOT NULL,
    version INTEGER UNIQUE, -- NULL until a gateway takes it
    refused INTEGER NOT NULL DEFAULT 0
);
INSERT INTO "orders" VALUES(1,1800000150000,'traffic.interval_s',600.0,NULL,'interval_us',600000000,NULL,0);
CREATE TABLE positions (
    node INTEGER NOT NULL,
    boot INTEGER NOT NULL,
    uptime_ms INTEGER NOT NULL,
    time_ms INTEGER,
    time_error_ms INTEGER,
    revision INTEGER NOT NULL UNIQUE,
    x_m REAL,
    y_m REAL,
    radius_m REAL,
    anchors INTEGER NOT NULL,
    reason TEXT NOT NULL,
    UNIQUE (node, boot, uptime_ms)
);
CREATE TABLE published (
    broker TEXT NOT NULL,
    kind TEXT NOT NULL,
    revision INTEGER NOT NULL,
    PRIMARY KEY (broker, kind)
);
INSERT INTO "published" VALUES('localhost:1883/motefield/greenhouse','samples',1);
CREATE TABLE refused (
    node INTEGER NOT NULL, -- the board that handed the bytes over, and when by its own clock
    boot INTEGER NOT NULL,
    uptime_us INTEGER NOT NULL,
    data BLOB NOT NULL,
    source INTEGER NOT NULL,
    reason TEXT NOT NULL,
    UNIQUE (node, boot, uptime_us, data)
);
INSERT INTO "refused" VALUES(0,7,100000000,X'633F',1,'malformed');
CREATE TABLE samples (
    id INTEGER PRIMARY KEY,
    node INTEGER NOT NULL,
    boot INTEGER NOT NULL,
    uptime_ms INTEGER NOT NULL,
    time_ms INTEGER,
    time_error_ms INTEGER,
    revision INTEGER NOT NULL UNIQUE,
    source INTEGER NOT NULL,
    UNIQUE (node, boot, uptime_ms)
);
INSERT INTO "samples" VALUES(1,1,1,40000,1800000100000,62,1,1);
INSERT INTO "samples" VALUES(2,2,1,40000,NULL,NULL,2,1);
CREATE TABLE ties (
    node INTEGER NOT NULL,
    boot INTEGER NOT NULL,
    uptime_ms INTEGER NOT NULL,
    time_ms INTEGER NOT NULL,
    error_ms INTEGER NOT NULL,
    run INTEGER, -- the run of a gateway whose clock this rests on
    PRIMARY KEY (node, boot, uptime_ms)
) WITHOUT ROWID;
INSERT INTO "ties" VALUES(0,7,100000,1800000100000,1,1);
INSERT INTO "ties" VALUES(1,1,40000,1800000100000,62,1);
CREATE INDEX samples_by_time ON samples (time_ms, node);
CREATE VIEW readings AS
SELECT strftime('%Y-%m-%dT%H:%M:%fZ', time_ms / 1000.0, 'unixepoch') AS time,
    node, quantity, value, status, time_ms, time_error_ms, boot, uptime_ms
FROM samples JOIN measurements ON sample = id;
CREATE INDEX positions_by_node ON positions (node, time_ms);
CREATE INDEX positions_by_time ON positions (time_ms, node);
CREATE INDEX health_by_node ON health (node, time_ms);
CREATE INDEX health_by_time ON health (time_ms, node);
COMMIT;
