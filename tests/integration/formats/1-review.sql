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
INSERT INTO "conversations" VALUES('c79102b0f014d','/WORKSPACE','First',1798277989386,'done',5,2,'{"scope":{"base":"file:///WORKSPACE","folders":["file:///WORKSPACE"],"brought":[]},"run":"ra5fd68f26e7b","snapshot":{"conversation":null,"run":null,"seq":0,"title":"First","state":"done","reason":null,"mode":"agent","model":"mock/m","text":"done","startedAt":1798277989311,"endedAt":1798277989386,"todos":[],"usage":{"inputTokens":0,"cachedTokens":0,"outputTokens":0,"cost":null},"question":null,"check":null,"hunks":[],"parked":null,"steps":[],"attempts":[],"findings":[],"transcript":[],"modes":[],"models":[],"conversations":[]},"session":{"requests":["First","Second"],"proven_room":null,"cuts":0},"branch":null,"marks":[{"entries":0,"messages":0,"cuts":0,"requests":0,"todos":[]},{"entries":6,"messages":7,"cuts":0,"requests":1,"todos":[]}]}');
CREATE TABLE entries (
    conversation TEXT NOT NULL,
    position INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (conversation, position)
);
INSERT INTO "entries" VALUES('c79102b0f014d',0,'{"type":"user","text":"First","number":1}');
INSERT INTO "entries" VALUES('c79102b0f014d',1,'{"type":"tool","id":"c0_0","name":"edit_file","title":"edit_file a","arguments":{"file_path":"a","old_string":"2","new_string":"two"},"output":"Edited a. It now reads:\n1\t1\n2\ttwo\n3\t3\n","ok":true,"step":null}');
INSERT INTO "entries" VALUES('c79102b0f014d',2,'{"type":"tool","id":"c0_1","name":"edit_file","title":"edit_file a","arguments":{"file_path":"a","old_string":"4","new_string":"four"},"output":"Edited a. It now reads:\n3\t3\n4\tfour\n5\t5\n","ok":true,"step":null}');
INSERT INTO "entries" VALUES('c79102b0f014d',3,'{"type":"tool","id":"c0_2","name":"edit_file","title":"edit_file a","arguments":{"file_path":"a","old_string":"6","new_string":"six"},"output":"Edited a. It now reads:\n5\t5\n6\tsix\n7\t7\n","ok":true,"step":null}');
INSERT INTO "entries" VALUES('c79102b0f014d',4,'{"type":"tool","id":"c0_3","name":"edit_file","title":"edit_file a","arguments":{"file_path":"a","old_string":"8","new_string":"eight"},"output":"Edited a. It now reads:\n7\t7\n8\teight\n9\t9\n","ok":true,"step":null}');
INSERT INTO "entries" VALUES('c79102b0f014d',5,'{"type":"text","id":"bc70e292f6247","text":"done","step":null}');
INSERT INTO "entries" VALUES('c79102b0f014d',6,'{"type":"user","text":"Second","number":2}');
INSERT INTO "entries" VALUES('c79102b0f014d',7,'{"type":"tool","id":"c2_0","name":"edit_file","title":"edit_file a","arguments":{"file_path":"a","old_string":"two","new_string":"TWO"},"output":"Edited a. It now reads:\n1\t1\n2\tTWO\n3\t3\n","ok":true,"step":null}');
INSERT INTO "entries" VALUES('c79102b0f014d',8,'{"type":"tool","id":"c2_1","name":"edit_file","title":"edit_file b","arguments":{"file_path":"b","old_string":"three","new_string":"THREE\nfour"},"output":"Edited b. It now reads:\n2\ttwo\n3\tTHREE\n4\tfour\n","ok":true,"step":null}');
INSERT INTO "entries" VALUES('c79102b0f014d',9,'{"type":"tool","id":"c2_2","name":"write_file","title":"write_file new","arguments":{"file_path":"new","content":"n\n"},"output":"Created new with 1 line.","ok":true,"step":null}');
INSERT INTO "entries" VALUES('c79102b0f014d',10,'{"type":"tool","id":"c2_3","name":"move_file","title":"move_file old","arguments":{"file_path":"old","to":"renamed"},"output":"Moved old to renamed.","ok":true,"step":null}');
INSERT INTO "entries" VALUES('c79102b0f014d',11,'{"type":"tool","id":"c2_4","name":"delete_file","title":"delete_file gone","arguments":{"file_path":"gone"},"output":"Deleted gone.","ok":true,"step":null}');
INSERT INTO "entries" VALUES('c79102b0f014d',12,'{"type":"tool","id":"c2_5","name":"move_file","title":"move_file moved","arguments":{"file_path":"moved","to":"there"},"output":"Moved moved to there.","ok":true,"step":null}');
INSERT INTO "entries" VALUES('c79102b0f014d',13,'{"type":"text","id":"b5aa19ab50a82","text":"done","step":null}');
CREATE TABLE messages (
    conversation TEXT NOT NULL,
    position INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (conversation, position)
);
INSERT INTO "messages" VALUES('c79102b0f014d',0,'{"user":"The user selected lines 2-8 of a:\n```text\n2\t2\n3\t3\n4\t4\n5\t5\n6\t6\n7\t7\n8\t8\n```\n\nFirst"}');
INSERT INTO "messages" VALUES('c79102b0f014d',1,'{"assistant":{"origin":"mock/m","parts":[{"call":{"id":"c0_0","name":"edit_file","arguments":"{\"file_path\": \"a\", \"old_string\": \"2\", \"new_string\": \"two\"}","opaque":null}},{"call":{"id":"c0_1","name":"edit_file","arguments":"{\"file_path\": \"a\", \"old_string\": \"4\", \"new_string\": \"four\"}","opaque":null}},{"call":{"id":"c0_2","name":"edit_file","arguments":"{\"file_path\": \"a\", \"old_string\": \"6\", \"new_string\": \"six\"}","opaque":null}},{"call":{"id":"c0_3","name":"edit_file","arguments":"{\"file_path\": \"a\", \"old_string\": \"8\", \"new_string\": \"eight\"}","opaque":null}}]}}');
INSERT INTO "messages" VALUES('c79102b0f014d',2,'{"tool":{"call_id":"c0_0","content":"Edited a. It now reads:\n1\t1\n2\ttwo\n3\t3\n","is_error":false}}');
INSERT INTO "messages" VALUES('c79102b0f014d',3,'{"tool":{"call_id":"c0_1","content":"Edited a. It now reads:\n3\t3\n4\tfour\n5\t5\n","is_error":false}}');
INSERT INTO "messages" VALUES('c79102b0f014d',4,'{"tool":{"call_id":"c0_2","content":"Edited a. It now reads:\n5\t5\n6\tsix\n7\t7\n","is_error":false}}');
INSERT INTO "messages" VALUES('c79102b0f014d',5,'{"tool":{"call_id":"c0_3","content":"Edited a. It now reads:\n7\t7\n8\teight\n9\t9\n","is_error":false}}');
INSERT INTO "messages" VALUES('c79102b0f014d',6,'{"assistant":{"origin":"mock/m","parts":[{"text":{"text":"done","opaque":null}}]}}');
INSERT INTO "messages" VALUES('c79102b0f014d',7,'{"user":"Since your last turn, the user dealt with your changes:\n- accepted: a:2 changing `2` to `two`\n\nThe user selected line 2 of a:\n```text\n2\ttwo\n```\n\nSecond"}');
INSERT INTO "messages" VALUES('c79102b0f014d',8,'{"assistant":{"origin":"mock/m","parts":[{"call":{"id":"c2_0","name":"edit_file","arguments":"{\"file_path\": \"a\", \"old_string\": \"two\", \"new_string\": \"TWO\"}","opaque":null}},{"call":{"id":"c2_1","name":"edit_file","arguments":"{\"file_path\": \"b\", \"old_string\": \"three\", \"new_string\": \"THREE\\nfour\"}","opaque":null}},{"call":{"id":"c2_2","name":"write_file","arguments":"{\"file_path\": \"new\", \"content\": \"n\\n\"}","opaque":null}},{"call":{"id":"c2_3","name":"move_file","arguments":"{\"file_path\": \"old\", \"to\": \"renamed\"}","opaque":null}},{"call":{"id":"c2_4","name":"delete_file","arguments":"{\"file_path\": \"gone\"}","opaque":null}},{"call":{"id":"c2_5","name":"move_file","arguments":"{\"file_path\": \"moved\", \"to\": \"there\"}","opaque":null}}]}}');
INSERT INTO "messages" VALUES('c79102b0f014d',9,'{"tool":{"call_id":"c2_0","content":"Edited a. It now reads:\n1\t1\n2\tTWO\n3\t3\n","is_error":false}}');
INSERT INTO "messages" VALUES('c79102b0f014d',10,'{"tool":{"call_id":"c2_1","content":"Edited b. It now reads:\n2\ttwo\n3\tTHREE\n4\tfour\n","is_error":false}}');
INSERT INTO "messages" VALUES('c79102b0f014d',11,'{"tool":{"call_id":"c2_2","content":"Created new with 1 line.","is_error":false}}');
INSERT INTO "messages" VALUES('c79102b0f014d',12,'{"tool":{"call_id":"c2_3","content":"Moved old to renamed.","is_error":false}}');
INSERT INTO "messages" VALUES('c79102b0f014d',13,'{"tool":{"call_id":"c2_4","content":"Deleted gone.","is_error":false}}');
INSERT INTO "messages" VALUES('c79102b0f014d',14,'{"tool":{"call_id":"c2_5","content":"Moved moved to there.","is_error":false}}');
INSERT INTO "messages" VALUES('c79102b0f014d',15,'{"assistant":{"origin":"mock/m","parts":[{"text":{"text":"done","opaque":null}}]}}');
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
INSERT INTO "model_calls" VALUES('r0c56bcad7dc5',1798277989288,'mock/m',0,0,0,NULL,16,NULL,NULL);
INSERT INTO "model_calls" VALUES('r0c56bcad7dc5',1798277989288,'mock/m',0,0,0,NULL,4,NULL,NULL);
INSERT INTO "model_calls" VALUES('ra5fd68f26e7b',1798277989340,'mock/m',0,0,0,NULL,5,NULL,NULL);
INSERT INTO "model_calls" VALUES('ra5fd68f26e7b',1798277989385,'mock/m',0,0,0,NULL,9,NULL,NULL);
CREATE TABLE parts (
    conversation TEXT NOT NULL,
    name TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (conversation, name)
);
INSERT INTO "parts" VALUES('c79102b0f014d','before-1','{"pending":{"edits":{},"operations":[]},"decisions":[]}');
INSERT INTO "parts" VALUES('c79102b0f014d','progress','{"values":{},"journal":{}}');
INSERT INTO "parts" VALUES('c79102b0f014d','before-2','{"pending":{"edits":{"file:///WORKSPACE/a":{"patch":{"base":"1\ntwo\n3\n4\n5\n6\n7\n8\n9\n","hunks":[{"lines":{"start":3,"end":4},"original":"4\n","replacement":"four\n","conflict":false},{"lines":{"start":5,"end":6},"original":"6\n","replacement":"six\n","conflict":false},{"lines":{"start":7,"end":8},"original":"8\n","replacement":"eight\n","conflict":false}]},"orphaned":false}},"operations":[]},"decisions":[]}');
INSERT INTO "parts" VALUES('c79102b0f014d','request','{"prompt":"Second","mode":"agent","traits":{"edits":true,"is_one_edit":false},"options":{},"model":null,"selection":{"path":"file:///WORKSPACE/a","language":"text","text":"1\ntwo\n3\n4\n5\n6\n7\n8\n9\n","chars":{"start":2,"end":6}},"images":[]}');
INSERT INTO "parts" VALUES('c79102b0f014d','proposal','{"pending":{"edits":{"file:///WORKSPACE/a":{"patch":{"base":"1\nTWO\n3\n4\n5\nmine\n7\neight\n9\n","hunks":[{"lines":{"start":3,"end":4},"original":"4\n","replacement":"four\n","conflict":false},{"lines":{"start":5,"end":6},"original":"6\n","replacement":"six\n","conflict":true}]},"orphaned":false},"file:///WORKSPACE/b":{"patch":{"base":"one\r\ntwo\r\nthree","hunks":[{"lines":{"start":2,"end":3},"original":"three","replacement":"THREE\nfour","conflict":false}]},"orphaned":false}},"operations":[{"path":"file:///WORKSPACE/new","action":{"Create":{"content":{"Text":{"text":"n\n","bom":false}},"mode":null}},"conflict":false},{"path":"file:///WORKSPACE/old","action":{"RenameTo":"file:///WORKSPACE/renamed"},"conflict":false}]},"decisions":[{"kind":"Accept","changes":{"edits":{"file:///WORKSPACE/a":{"patch":{"base":"1\nTWO\n3\n4\n5\nmine\n7\neight\n9\n","hunks":[{"lines":{"start":1,"end":2},"original":"two\n","replacement":"2\n","conflict":true}]},"orphaned":false}},"operations":[]},"saved":[]},{"kind":"Accept","changes":{"edits":{"file:///WORKSPACE/a":{"patch":{"base":"1\nTWO\n3\n4\n5\nmine\n7\neight\n9\n","hunks":[{"lines":{"start":1,"end":2},"original":"TWO\n","replacement":"two\n","conflict":false}]},"orphaned":false}},"operations":[]},"saved":[]},{"kind":"Accept","changes":{"edits":{"file:///WORKSPACE/a":{"patch":{"base":"1\nTWO\n3\n4\n5\nmine\n7\neight\n9\n","hunks":[{"lines":{"start":7,"end":8},"original":"eight\n","replacement":"ours\n","conflict":false,"overruled":"8\n"}]},"orphaned":false}},"operations":[]},"saved":[]},{"kind":"Accept","changes":{"edits":{},"operations":[{"path":"file:///WORKSPACE/gone","action":{"Create":{"content":{"Text":{"text":"g\n","bom":false}},"mode":420}},"conflict":false},{"path":"file:///WORKSPACE/there","action":{"RenameTo":"file:///WORKSPACE/moved"},"conflict":false}]},"saved":["file:///WORKSPACE/gone","file:///WORKSPACE/moved","file:///WORKSPACE/there"]}]}');
CREATE TABLE rewards (
    run TEXT NOT NULL,
    attempt INTEGER NOT NULL,
    reward REAL NOT NULL,
    advantage REAL NOT NULL
);
CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    conversation TEXT NOT NULL,
    mode TEXT NOT NULL,
    started INTEGER NOT NULL,
    ended INTEGER,
    status TEXT,
    reason TEXT
);
INSERT INTO "runs" VALUES('r0c56bcad7dc5','c79102b0f014d','agent',1798277989202,1798277989301,'done',NULL);
INSERT INTO "runs" VALUES('ra5fd68f26e7b','c79102b0f014d','agent',1798277989310,1798277989404,'done',NULL);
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
INSERT INTO "tool_calls" VALUES('r0c56bcad7dc5',1798277989288,'edit_file',5,NULL);
INSERT INTO "tool_calls" VALUES('r0c56bcad7dc5',1798277989288,'edit_file',4,NULL);
INSERT INTO "tool_calls" VALUES('r0c56bcad7dc5',1798277989288,'edit_file',2,NULL);
INSERT INTO "tool_calls" VALUES('r0c56bcad7dc5',1798277989288,'edit_file',19,NULL);
INSERT INTO "tool_calls" VALUES('ra5fd68f26e7b',1798277989357,'edit_file',10,NULL);
INSERT INTO "tool_calls" VALUES('ra5fd68f26e7b',1798277989357,'edit_file',2,NULL);
INSERT INTO "tool_calls" VALUES('ra5fd68f26e7b',1798277989385,'write_file',4,NULL);
INSERT INTO "tool_calls" VALUES('ra5fd68f26e7b',1798277989385,'move_file',0,NULL);
INSERT INTO "tool_calls" VALUES('ra5fd68f26e7b',1798277989385,'delete_file',1,NULL);
INSERT INTO "tool_calls" VALUES('ra5fd68f26e7b',1798277989385,'move_file',1,NULL);
CREATE INDEX conversations_by_workspace ON conversations (workspace, updated);
CREATE INDEX runs_by_conversation ON runs (conversation);
CREATE INDEX model_calls_by_run ON model_calls (run);
CREATE INDEX tool_calls_by_run ON tool_calls (run);
COMMIT;
PRAGMA user_version = 1;
