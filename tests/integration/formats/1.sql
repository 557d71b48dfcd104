BEGIN TRANSACTION;
CREATE TABLE conversations (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    title TEXT NOT NULL,
    updated INTEGER NOT NULL,
    status TEXT NOT NULL,
    hunks INTEGER NOT NULL,
    -- Whether the next window on the workspace opens it unasked: 0 no, 1 if it is the latest, 2 yes.
    reopens INTEGER NOT NULL,
    state TEXT NOT NULL
);
INSERT INTO "conversations" VALUES('ca0e2e948f60b','/WORKSPACE','First',1798224420389,'done',4,2,'{"scope":{"base":"file:///WORKSPACE","folders":["file:///WORKSPACE"],"brought":[]},"run":"rbb2a4a2da832","snapshot":{"conversation":null,"run":null,"seq":0,"title":"First","state":"done","reason":null,"mode":"best-of","model":"mock/m","text":"Chose attempt 1 of 2 (not checked, 4 lines changed): the smallest change of 2 equals.","startedAt":1798224420097,"endedAt":1798224420389,"todos":[{"content":"Edit","status":"completed"}],"usage":{"inputTokens":400,"cachedTokens":0,"outputTokens":40,"cost":null},"question":null,"check":null,"hunks":[],"parked":null,"steps":[{"step":"attempt#1","name":"attempt#1","kind":"attempt","state":"done","summary":"not checked, 4 lines changed","todos":[],"usage":{"inputTokens":200,"cachedTokens":0,"outputTokens":20,"cost":null}},{"step":"attempt#1/agent","name":"agent","kind":"agent","state":"done","summary":"Done.","todos":[],"usage":{"inputTokens":200,"cachedTokens":0,"outputTokens":20,"cost":null}},{"step":"attempt#2","name":"attempt#2","kind":"attempt","state":"done","summary":"not checked, 11 lines changed","todos":[],"usage":{"inputTokens":200,"cachedTokens":0,"outputTokens":20,"cost":null}},{"step":"attempt#2/agent","name":"agent","kind":"agent","state":"done","summary":"Done.","todos":[],"usage":{"inputTokens":200,"cachedTokens":0,"outputTokens":20,"cost":null}}],"attempts":[{"number":1,"summary":"not checked, 4 lines changed","flag":null,"chosen":true,"reward":0.5,"advantage":0.0},{"number":2,"summary":"not checked, 11 lines changed","flag":null,"chosen":false,"reward":0.5,"advantage":0.0}],"findings":[],"transcript":[],"modes":[],"models":[],"conversations":[]},"session":{"requests":["First","Second"],"proven_room":null,"cuts":0},"branch":null,"marks":[{"entries":0,"messages":0,"cuts":0,"requests":0,"todos":[]},{"entries":4,"messages":6,"cuts":0,"requests":1,"todos":[{"content":"Edit","status":"completed"}]}]}');
CREATE TABLE entries (
    conversation TEXT NOT NULL,
    position INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (conversation, position)
);
INSERT INTO "entries" VALUES('ca0e2e948f60b',0,'{"type":"user","text":"First","number":1}');
INSERT INTO "entries" VALUES('ca0e2e948f60b',1,'{"type":"tool","id":"id487","name":"write_todos","title":"write_todos","arguments":{"todos":[{"content":"Edit","status":"completed"}]},"output":"Saved the list: 0 of 1 open.","ok":true,"step":null}');
INSERT INTO "entries" VALUES('ca0e2e948f60b',2,'{"type":"tool","id":"id488","name":"edit_file","title":"edit_file a","arguments":{"file_path":"a","old_string":"2","new_string":"two"},"output":"Edited a. It now reads:\n1\t1\n2\ttwo\n3\t3\n","ok":true,"step":null}');
INSERT INTO "entries" VALUES('ca0e2e948f60b',3,'{"type":"text","id":"bdd6afb3b6f93","text":"Done.","step":null}');
INSERT INTO "entries" VALUES('ca0e2e948f60b',4,'{"type":"user","text":"Second","number":2}');
INSERT INTO "entries" VALUES('ca0e2e948f60b',5,'{"type":"tool","id":"attempt#2/agent/id500","name":"edit_file","title":"edit_file a","arguments":{"file_path":"a","old_string":"4","new_string":"FOUR"},"output":"Edited a. It now reads:\n3\t3\n4\tFOUR\n5\t5\n","ok":true,"step":"attempt#2/agent"}');
INSERT INTO "entries" VALUES('ca0e2e948f60b',6,'{"type":"tool","id":"attempt#1/agent/id497","name":"edit_file","title":"edit_file a","arguments":{"file_path":"a","old_string":"4","new_string":"four"},"output":"Edited a. It now reads:\n3\t3\n4\tfour\n5\t5\n","ok":true,"step":"attempt#1/agent"}');
INSERT INTO "entries" VALUES('ca0e2e948f60b',7,'{"type":"tool","id":"attempt#2/agent/id501","name":"write_file","title":"write_file long","arguments":{"file_path":"long","content":"x\nx\nx\nx\nx\nx\nx\nx\nx\n"},"output":"Created long with 9 lines.","ok":true,"step":"attempt#2/agent"}');
INSERT INTO "entries" VALUES('ca0e2e948f60b',9,'{"type":"text","id":"bab82e83de4bc","text":"Done.","step":"attempt#2/agent"}');
INSERT INTO "entries" VALUES('ca0e2e948f60b',8,'{"type":"tool","id":"attempt#1/agent/id498","name":"bash_run","title":"bash_run printf ''\\0\\1'' > bin","arguments":{"command":"printf ''\\0\\1'' > bin"},"output":"[Exit code 0]\n[Its changes to these files joined the proposal: bin]\n","ok":true,"step":"attempt#1/agent"}');
INSERT INTO "entries" VALUES('ca0e2e948f60b',10,'{"type":"tool","id":"attempt#1/agent/id499","name":"delete_file","title":"delete_file old","arguments":{"file_path":"old"},"output":"Deleted old.","ok":true,"step":"attempt#1/agent"}');
INSERT INTO "entries" VALUES('ca0e2e948f60b',11,'{"type":"text","id":"b0337ac173fd7","text":"Done.","step":"attempt#1/agent"}');
INSERT INTO "entries" VALUES('ca0e2e948f60b',12,'{"type":"text","id":"b99a66b590276","text":"Chose attempt 1 of 2 (not checked, 4 lines changed): the smallest change of 2 equals.","step":null}');
CREATE TABLE messages (
    conversation TEXT NOT NULL,
    position INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (conversation, position)
);
INSERT INTO "messages" VALUES('ca0e2e948f60b',0,'{"user":"First"}');
INSERT INTO "messages" VALUES('ca0e2e948f60b',1,'{"image":{"media_type":"image/png","data":"iVBORw0KGgo="}}');
INSERT INTO "messages" VALUES('ca0e2e948f60b',2,'{"assistant":{"origin":"mock/m","parts":[{"call":{"id":"id487","name":"write_todos","arguments":"{\"todos\":[{\"content\":\"Edit\",\"status\":\"completed\"}]}","opaque":null}},{"call":{"id":"id488","name":"edit_file","arguments":"{\"file_path\":\"a\",\"old_string\":\"2\",\"new_string\":\"two\"}","opaque":null}}]}}');
INSERT INTO "messages" VALUES('ca0e2e948f60b',3,'{"tool":{"call_id":"id487","content":"Saved the list: 0 of 1 open.","is_error":false}}');
INSERT INTO "messages" VALUES('ca0e2e948f60b',4,'{"tool":{"call_id":"id488","content":"Edited a. It now reads:\n1\t1\n2\ttwo\n3\t3\n","is_error":false}}');
INSERT INTO "messages" VALUES('ca0e2e948f60b',5,'{"assistant":{"origin":"mock/m","parts":[{"text":{"text":"Done.","opaque":null}}]}}');
INSERT INTO "messages" VALUES('ca0e2e948f60b',6,'{"user":"Second"}');
INSERT INTO "messages" VALUES('ca0e2e948f60b',7,'{"assistant":{"origin":"mock/m","parts":[{"text":{"text":"best-of ended. Chose attempt 1 of 2 (not checked, 4 lines changed): the smallest change of 2 equals.","opaque":null}}]}}');
CREATE TABLE model_calls (
    run TEXT NOT NULL,
    time INTEGER NOT NULL,
    model TEXT NOT NULL,
    input_tokens INTEGER NOT NULL,
    cached_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cost REAL,
    latency_ms INTEGER NOT NULL,
    error TEXT,
    trace TEXT
);
INSERT INTO "model_calls" VALUES('r8a3d0da010b3',1798224420017,'mock/m',100,0,10,NULL,10,NULL,NULL);
INSERT INTO "model_calls" VALUES('r8a3d0da010b3',1798224420060,'mock/m',100,0,10,NULL,24,NULL,NULL);
INSERT INTO "model_calls" VALUES('rbb2a4a2da832',1798224420160,'mock/m',100,0,10,NULL,11,NULL,NULL);
INSERT INTO "model_calls" VALUES('rbb2a4a2da832',1798224420187,'mock/m',100,0,10,NULL,58,NULL,NULL);
INSERT INTO "model_calls" VALUES('rbb2a4a2da832',1798224420265,'mock/m',100,0,10,NULL,23,NULL,NULL);
INSERT INTO "model_calls" VALUES('rbb2a4a2da832',1798224420355,'mock/m',100,0,10,NULL,12,NULL,NULL);
CREATE TABLE parts (
    conversation TEXT NOT NULL,
    name TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (conversation, name)
);
INSERT INTO "parts" VALUES('ca0e2e948f60b','before-1','{"pending":{"edits":{},"operations":[]},"decisions":[]}');
INSERT INTO "parts" VALUES('ca0e2e948f60b','before-2','{"pending":{"edits":{"file:///WORKSPACE/a":{"patch":{"base":"1\n2\n3\n4\n5\n","hunks":[{"lines":{"start":1,"end":2},"original":"2\n","replacement":"two\n","conflict":false}]},"orphaned":false}},"operations":[]},"decisions":[]}');
INSERT INTO "parts" VALUES('ca0e2e948f60b','request','{"prompt":"Second","mode":"best-of","traits":{"edits":true,"is_one_edit":false},"options":{"n":2},"model":null,"selection":null,"images":[]}');
INSERT INTO "parts" VALUES('ca0e2e948f60b','attempt-1','{"pending":{"edits":{"file:///WORKSPACE/a":{"patch":{"base":"1\n2\n3\n4\n5\n","hunks":[{"lines":{"start":1,"end":2},"original":"2\n","replacement":"two\n","conflict":false},{"lines":{"start":3,"end":4},"original":"4\n","replacement":"four\n","conflict":false}]},"orphaned":false}},"operations":[{"path":"file:///WORKSPACE/bin","action":{"Create":{"content":{"Binary":"AAE="},"mode":420}},"conflict":false},{"path":"file:///WORKSPACE/old","action":{"Delete":{"content":{"Text":{"text":"o\n","bom":false}},"mode":420}},"conflict":false}]},"decisions":[]}');
INSERT INTO "parts" VALUES('ca0e2e948f60b','attempt-2','{"pending":{"edits":{"file:///WORKSPACE/a":{"patch":{"base":"1\n2\n3\n4\n5\n","hunks":[{"lines":{"start":1,"end":2},"original":"2\n","replacement":"two\n","conflict":false},{"lines":{"start":3,"end":4},"original":"4\n","replacement":"FOUR\n","conflict":false}]},"orphaned":false}},"operations":[{"path":"file:///WORKSPACE/long","action":{"Create":{"content":{"Text":{"text":"x\nx\nx\nx\nx\nx\nx\nx\nx\n","bom":false}},"mode":null}},"conflict":false}]},"decisions":[]}');
INSERT INTO "parts" VALUES('ca0e2e948f60b','proposal','{"pending":{"edits":{"file:///WORKSPACE/a":{"patch":{"base":"1\n2\n3\n4\n5\n","hunks":[{"lines":{"start":1,"end":2},"original":"2\n","replacement":"two\n","conflict":false},{"lines":{"start":3,"end":4},"original":"4\n","replacement":"four\n","conflict":false}]},"orphaned":false}},"operations":[{"path":"file:///WORKSPACE/bin","action":{"Create":{"content":{"Binary":"AAE="},"mode":420}},"conflict":false},{"path":"file:///WORKSPACE/old","action":{"Delete":{"content":{"Text":{"text":"o\n","bom":false}},"mode":420}},"conflict":false}]},"decisions":[]}');
INSERT INTO "parts" VALUES('ca0e2e948f60b','progress','{"values":{"temp:choice":{"reason":"Chose attempt 1 of 2 (not checked, 4 lines changed): the smallest change of 2 equals.","output":"Done."}},"journal":{}}');
CREATE TABLE rewards (
    run TEXT NOT NULL,
    attempt INTEGER NOT NULL,
    reward REAL NOT NULL,
    advantage REAL NOT NULL
);
INSERT INTO "rewards" VALUES('rbb2a4a2da832',1,0.5,0.0);
INSERT INTO "rewards" VALUES('rbb2a4a2da832',2,0.5,0.0);
CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    conversation TEXT NOT NULL,
    mode TEXT NOT NULL,
    started INTEGER NOT NULL,
    ended INTEGER,
    status TEXT,
    reason TEXT
);
INSERT INTO "runs" VALUES('r8a3d0da010b3','ca0e2e948f60b','agent',1798224419972,1798224420061,'done',NULL);
INSERT INTO "runs" VALUES('rbb2a4a2da832','ca0e2e948f60b','best-of',1798224420096,1798224420408,'done',NULL);
CREATE TABLE state (
    scope TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (scope, key)
);
CREATE TABLE tool_calls (
    run TEXT NOT NULL,
    time INTEGER NOT NULL,
    tool TEXT NOT NULL,
    latency_ms INTEGER NOT NULL,
    error TEXT
);
INSERT INTO "tool_calls" VALUES('r8a3d0da010b3',1798224420018,'write_todos',0,NULL);
INSERT INTO "tool_calls" VALUES('r8a3d0da010b3',1798224420032,'edit_file',9,NULL);
INSERT INTO "tool_calls" VALUES('rbb2a4a2da832',1798224420208,'edit_file',47,NULL);
INSERT INTO "tool_calls" VALUES('rbb2a4a2da832',1798224420222,'edit_file',28,NULL);
INSERT INTO "tool_calls" VALUES('rbb2a4a2da832',1798224420237,'write_file',29,NULL);
INSERT INTO "tool_calls" VALUES('rbb2a4a2da832',1798224420346,'bash_run',114,NULL);
INSERT INTO "tool_calls" VALUES('rbb2a4a2da832',1798224420347,'delete_file',3,NULL);
CREATE INDEX conversations_by_workspace ON conversations (workspace, updated);
CREATE INDEX runs_by_conversation ON runs (conversation);
CREATE INDEX model_calls_by_run ON model_calls (run);
CREATE INDEX tool_calls_by_run ON tool_calls (run);
COMMIT;
PRAGMA user_version = 1;
