BEGIN TRANSACTION;
CREATE TABLE blobs (
    conversation TEXT NOT NULL,
    part TEXT NOT NULL,
    name TEXT NOT NULL,
    chunks TEXT NOT NULL,
    PRIMARY KEY (conversation, part, name)
);
INSERT INTO "blobs" VALUES('ca7ce8a184483','before-2','file:///WORKSPACE/a','[4]');
INSERT INTO "blobs" VALUES('ca7ce8a184483','request','selection','[5]');
INSERT INTO "blobs" VALUES('ca7ce8a184483','proposal','file:///WORKSPACE/b','[7]');
INSERT INTO "blobs" VALUES('ca7ce8a184483','proposal','h1798285637303191-new','[8]');
INSERT INTO "blobs" VALUES('ca7ce8a184483','proposal','h1798285637303193-old','[9]');
INSERT INTO "blobs" VALUES('ca7ce8a184483','proposal','file:///WORKSPACE/a','[10]');
CREATE TABLE chunk_bodies (
    id INTEGER PRIMARY KEY,
    body BLOB NOT NULL
);
INSERT INTO "chunk_bodies" VALUES(4,X'310A74776F0A330A340A666F75720A350A360A7369780A370A380A65696768740A390A');
INSERT INTO "chunk_bodies" VALUES(5,X'310A74776F0A330A340A350A360A370A380A390A');
INSERT INTO "chunk_bodies" VALUES(7,X'6F6E650D0A74776F0D0A74687265650D0A54485245450D0A666F75720D0A');
INSERT INTO "chunk_bodies" VALUES(8,X'6E0A');
INSERT INTO "chunk_bodies" VALUES(9,X'670A');
INSERT INTO "chunk_bodies" VALUES(10,X'310A320A74776F0A54574F0A330A340A666F75720A350A360A7369780A370A380A6F7572730A65696768740A390A');
CREATE TABLE chunks (
    id INTEGER PRIMARY KEY,
    hash BLOB NOT NULL UNIQUE,
    uses INTEGER NOT NULL
);
INSERT INTO "chunks" VALUES(4,X'9F0C8180B632A3A57C19622F329B78BEB1A1C0474A9880CD8B0D6EA6DAC1E013',1);
INSERT INTO "chunks" VALUES(5,X'6FF24A28AA62BD237E8890963881123D1ED03C9876E86EE62B2C4CB1BD758966',1);
INSERT INTO "chunks" VALUES(7,X'AC3A9394AECD34432656609990F0A7158BCA180A814FEBFF938EF3B2BC216140',1);
INSERT INTO "chunks" VALUES(8,X'A4FB621495A0122493B2203591C448903C472E306A1EDE54FABAD829E01075C0',1);
INSERT INTO "chunks" VALUES(9,X'768C71D785BF6BBBF8C4D6AF6582041F2659027140A962CD0C55B11EDDFD5E3D',1);
INSERT INTO "chunks" VALUES(10,X'5C7D609324115A7EFDE6E883E55A49F4ECB33E55D73BA0D6D00FBC4C41AC3658',1);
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
INSERT INTO "conversations" VALUES('ca7ce8a184483','/WORKSPACE','First',1798285637327,'done',5,2,'{"scope":{"base":"file:///WORKSPACE","folders":["file:///WORKSPACE"],"brought":[]},"run":"rd6792050e050","snapshot":{"conversation":null,"run":null,"seq":0,"title":"First","state":"done","reason":null,"mode":"agent","model":"mock/m","text":"done","startedAt":1798285637313,"endedAt":1798285637327,"todos":[],"usage":{"inputTokens":0,"cachedTokens":0,"outputTokens":0,"cost":null},"question":null,"check":null,"hunks":[],"parked":null,"steps":[],"attempts":[],"findings":[],"transcript":[],"modes":[],"models":[],"conversations":[]},"session":{"requests":["First","Second"],"proven_room":null,"cuts":0},"branch":null,"marks":[{"entries":0,"messages":0,"cuts":0,"requests":0,"todos":[]},{"entries":6,"messages":7,"cuts":0,"requests":1,"todos":[]}]}');
CREATE TABLE entries (
    conversation TEXT NOT NULL,
    position INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (conversation, position)
);
INSERT INTO "entries" VALUES('ca7ce8a184483',0,'{"type":"user","text":"First","number":1}');
INSERT INTO "entries" VALUES('ca7ce8a184483',1,'{"type":"tool","id":"c0_0","name":"edit_file","title":"edit_file a","arguments":{"file_path":"a","old_string":"2","new_string":"two"},"output":"Edited a. It now reads:\n1\t1\n2\ttwo\n3\t3\n","ok":true,"step":null}');
INSERT INTO "entries" VALUES('ca7ce8a184483',2,'{"type":"tool","id":"c0_1","name":"edit_file","title":"edit_file a","arguments":{"file_path":"a","old_string":"4","new_string":"four"},"output":"Edited a. It now reads:\n3\t3\n4\tfour\n5\t5\n","ok":true,"step":null}');
INSERT INTO "entries" VALUES('ca7ce8a184483',3,'{"type":"tool","id":"c0_2","name":"edit_file","title":"edit_file a","arguments":{"file_path":"a","old_string":"6","new_string":"six"},"output":"Edited a. It now reads:\n5\t5\n6\tsix\n7\t7\n","ok":true,"step":null}');
INSERT INTO "entries" VALUES('ca7ce8a184483',4,'{"type":"tool","id":"c0_3","name":"edit_file","title":"edit_file a","arguments":{"file_path":"a","old_string":"8","new_string":"eight"},"output":"Edited a. It now reads:\n7\t7\n8\teight\n9\t9\n","ok":true,"step":null}');
INSERT INTO "entries" VALUES('ca7ce8a184483',5,'{"type":"text","id":"b4490e6cb0ccb","text":"done","step":null}');
INSERT INTO "entries" VALUES('ca7ce8a184483',6,'{"type":"user","text":"Second","number":2}');
INSERT INTO "entries" VALUES('ca7ce8a184483',7,'{"type":"tool","id":"c2_0","name":"edit_file","title":"edit_file a","arguments":{"file_path":"a","old_string":"two","new_string":"TWO"},"output":"Edited a. It now reads:\n1\t1\n2\tTWO\n3\t3\n","ok":true,"step":null}');
INSERT INTO "entries" VALUES('ca7ce8a184483',8,'{"type":"tool","id":"c2_1","name":"edit_file","title":"edit_file b","arguments":{"file_path":"b","old_string":"three","new_string":"THREE\nfour"},"output":"Edited b. It now reads:\n2\ttwo\n3\tTHREE\n4\tfour\n","ok":true,"step":null}');
INSERT INTO "entries" VALUES('ca7ce8a184483',9,'{"type":"tool","id":"c2_2","name":"write_file","title":"write_file new","arguments":{"file_path":"new","content":"n\n"},"output":"Created new with 1 line.","ok":true,"step":null}');
INSERT INTO "entries" VALUES('ca7ce8a184483',10,'{"type":"tool","id":"c2_3","name":"move_file","title":"move_file old","arguments":{"file_path":"old","to":"renamed"},"output":"Moved old to renamed.","ok":true,"step":null}');
INSERT INTO "entries" VALUES('ca7ce8a184483',11,'{"type":"tool","id":"c2_4","name":"delete_file","title":"delete_file gone","arguments":{"file_path":"gone"},"output":"Deleted gone.","ok":true,"step":null}');
INSERT INTO "entries" VALUES('ca7ce8a184483',12,'{"type":"tool","id":"c2_5","name":"move_file","title":"move_file moved","arguments":{"file_path":"moved","to":"there"},"output":"Moved moved to there.","ok":true,"step":null}');
INSERT INTO "entries" VALUES('ca7ce8a184483',13,'{"type":"text","id":"bf6ceea46a706","text":"done","step":null}');
CREATE TABLE messages (
    conversation TEXT NOT NULL,
    position INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (conversation, position)
);
INSERT INTO "messages" VALUES('ca7ce8a184483',0,'{"user":"The user selected lines 2-8 of a:\n```text\n2\t2\n3\t3\n4\t4\n5\t5\n6\t6\n7\t7\n8\t8\n```\n\nFirst"}');
INSERT INTO "messages" VALUES('ca7ce8a184483',1,'{"assistant":{"origin":"mock/m","parts":[{"call":{"id":"c0_0","name":"edit_file","arguments":"{\"file_path\": \"a\", \"old_string\": \"2\", \"new_string\": \"two\"}","opaque":null}},{"call":{"id":"c0_1","name":"edit_file","arguments":"{\"file_path\": \"a\", \"old_string\": \"4\", \"new_string\": \"four\"}","opaque":null}},{"call":{"id":"c0_2","name":"edit_file","arguments":"{\"file_path\": \"a\", \"old_string\": \"6\", \"new_string\": \"six\"}","opaque":null}},{"call":{"id":"c0_3","name":"edit_file","arguments":"{\"file_path\": \"a\", \"old_string\": \"8\", \"new_string\": \"eight\"}","opaque":null}}]}}');
INSERT INTO "messages" VALUES('ca7ce8a184483',2,'{"tool":{"call_id":"c0_0","content":"Edited a. It now reads:\n1\t1\n2\ttwo\n3\t3\n","is_error":false}}');
INSERT INTO "messages" VALUES('ca7ce8a184483',3,'{"tool":{"call_id":"c0_1","content":"Edited a. It now reads:\n3\t3\n4\tfour\n5\t5\n","is_error":false}}');
INSERT INTO "messages" VALUES('ca7ce8a184483',4,'{"tool":{"call_id":"c0_2","content":"Edited a. It now reads:\n5\t5\n6\tsix\n7\t7\n","is_error":false}}');
INSERT INTO "messages" VALUES('ca7ce8a184483',5,'{"tool":{"call_id":"c0_3","content":"Edited a. It now reads:\n7\t7\n8\teight\n9\t9\n","is_error":false}}');
INSERT INTO "messages" VALUES('ca7ce8a184483',6,'{"assistant":{"origin":"mock/m","parts":[{"text":{"text":"done","opaque":null}}]}}');
INSERT INTO "messages" VALUES('ca7ce8a184483',7,'{"user":"Since your last turn, the user dealt with your changes:\n- accepted: a:2 changing `2` to `two`\n\nThe user selected line 2 of a:\n```text\n2\ttwo\n```\n\nSecond"}');
INSERT INTO "messages" VALUES('ca7ce8a184483',8,'{"assistant":{"origin":"mock/m","parts":[{"call":{"id":"c2_0","name":"edit_file","arguments":"{\"file_path\": \"a\", \"old_string\": \"two\", \"new_string\": \"TWO\"}","opaque":null}},{"call":{"id":"c2_1","name":"edit_file","arguments":"{\"file_path\": \"b\", \"old_string\": \"three\", \"new_string\": \"THREE\\nfour\"}","opaque":null}},{"call":{"id":"c2_2","name":"write_file","arguments":"{\"file_path\": \"new\", \"content\": \"n\\n\"}","opaque":null}},{"call":{"id":"c2_3","name":"move_file","arguments":"{\"file_path\": \"old\", \"to\": \"renamed\"}","opaque":null}},{"call":{"id":"c2_4","name":"delete_file","arguments":"{\"file_path\": \"gone\"}","opaque":null}},{"call":{"id":"c2_5","name":"move_file","arguments":"{\"file_path\": \"moved\", \"to\": \"there\"}","opaque":null}}]}}');
INSERT INTO "messages" VALUES('ca7ce8a184483',9,'{"tool":{"call_id":"c2_0","content":"Edited a. It now reads:\n1\t1\n2\tTWO\n3\t3\n","is_error":false}}');
INSERT INTO "messages" VALUES('ca7ce8a184483',10,'{"tool":{"call_id":"c2_1","content":"Edited b. It now reads:\n2\ttwo\n3\tTHREE\n4\tfour\n","is_error":false}}');
INSERT INTO "messages" VALUES('ca7ce8a184483',11,'{"tool":{"call_id":"c2_2","content":"Created new with 1 line.","is_error":false}}');
INSERT INTO "messages" VALUES('ca7ce8a184483',12,'{"tool":{"call_id":"c2_3","content":"Moved old to renamed.","is_error":false}}');
INSERT INTO "messages" VALUES('ca7ce8a184483',13,'{"tool":{"call_id":"c2_4","content":"Deleted gone.","is_error":false}}');
INSERT INTO "messages" VALUES('ca7ce8a184483',14,'{"tool":{"call_id":"c2_5","content":"Moved moved to there.","is_error":false}}');
INSERT INTO "messages" VALUES('ca7ce8a184483',15,'{"assistant":{"origin":"mock/m","parts":[{"text":{"text":"done","opaque":null}}]}}');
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
INSERT INTO "model_calls" VALUES('r83fba6b4fb27',1798285637304,'mock/m',0,0,0,NULL,3,NULL,NULL);
INSERT INTO "model_calls" VALUES('r83fba6b4fb27',1798285637308,'mock/m',0,0,0,NULL,1,NULL,NULL);
INSERT INTO "model_calls" VALUES('rd6792050e050',1798285637319,'mock/m',0,0,0,NULL,1,NULL,NULL);
INSERT INTO "model_calls" VALUES('rd6792050e050',1798285637327,'mock/m',0,0,0,NULL,1,NULL,NULL);
CREATE TABLE parts (
    conversation TEXT NOT NULL,
    name TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (conversation, name)
);
INSERT INTO "parts" VALUES('ca7ce8a184483','before-1','{"format":2,"patches":{},"operations":[],"pending":0}');
INSERT INTO "parts" VALUES('ca7ce8a184483','progress','{"values":{},"journal":{}}');
INSERT INTO "parts" VALUES('ca7ce8a184483','before-2','{"format":2,"patches":{"file:///WORKSPACE/a":{"runs":[[0,4,"Kept"],[5,2,"Kept"],[8,2,"Kept"],[11,1,"Kept"]],"own_lines":"","has_final_newline":true,"edits":[{"id":1798285637303185,"old":[[3,4]],"new":[[4,5]],"place":[[3,5],[3,5]],"fate":{"Open":{"offered":null}}},{"id":1798285637303186,"old":[[6,7]],"new":[[7,8]],"place":[[6,8],[6,8]],"fate":{"Open":{"offered":null}}},{"id":1798285637303187,"old":[[9,10]],"new":[[10,11]],"place":[[9,11],[9,11]],"fate":{"Open":{"offered":null}}}]}},"operations":[],"pending":3}');
INSERT INTO "parts" VALUES('ca7ce8a184483','request','{"prompt":"Second","mode":"agent","traits":{"edits":true,"is_one_edit":false},"options":{},"model":null,"selection":{"path":"file:///WORKSPACE/a","language":"text","chars":{"start":2,"end":6}},"images":[]}');
INSERT INTO "parts" VALUES('ca7ce8a184483','proposal','{"format":2,"patches":{"file:///WORKSPACE/a":{"runs":[[0,1,"Kept"],[3,3,"Kept"],[7,1,"Kept"],[8,1,"Edited"],[10,1,"Kept"],[13,2,"Kept"]],"own_lines":"mine\n","has_final_newline":true,"edits":[{"id":1798285637303184,"old":[[1,2]],"new":[[2,3]],"place":[[1,3],[1,4]],"fate":{"Accepted":{"decision":1798285637303188,"is_saved":false,"is_redone":false}}},{"id":1798285637303189,"old":[[2,3]],"new":[[3,4]],"place":[[2,4],[1,4]],"fate":{"Accepted":{"decision":1798285637303195,"is_saved":false,"is_redone":false}},"news":"Accepted"},{"id":1798285637303185,"old":[[5,6]],"new":[[6,7]],"place":[[5,7],[5,7]],"fate":{"Open":{"offered":null}}},{"id":1798285637303186,"old":[[8,9]],"new":[[9,10]],"place":[[8,10],[8,10]],"fate":{"Open":{"offered":null}}},{"id":1798285637303187,"old":[[11,12]],"new":[[13,14]],"place":[[11,14],[11,14]],"fate":{"Accepted":{"decision":1798285637303196,"is_saved":false,"is_redone":false}},"overruled":[[12,13]],"news":"Accepted"}]},"file:///WORKSPACE/b":{"runs":[[0,3,"Kept"]],"own_lines":"","has_final_newline":false,"edits":[{"id":1798285637303190,"old":[[2,3]],"new":[[3,5]],"place":[[2,5],[2,5]],"fate":{"Open":{"offered":null}}}]}},"operations":[{"id":1798285637303191,"path":"file:///WORKSPACE/new","action":{"Create":{"blob":"h1798285637303191-new","bom":false,"mode":null}},"fate":{"Open":{"offered":null}},"news":null,"is_known_as_edited":false,"is_in_flight":false,"has_moved":false},{"id":1798285637303192,"path":"file:///WORKSPACE/old","action":{"RenameTo":"file:///WORKSPACE/renamed"},"fate":{"Open":{"offered":null}},"news":null,"is_known_as_edited":false,"is_in_flight":false,"has_moved":false},{"id":1798285637303193,"path":"file:///WORKSPACE/gone","action":{"Delete":{"blob":"h1798285637303193-old","bom":false,"mode":420}},"fate":{"Accepted":{"decision":1798285637303197,"is_saved":true,"is_redone":false}},"news":"Accepted","is_known_as_edited":false,"is_in_flight":false,"has_moved":true},{"id":1798285637303194,"path":"file:///WORKSPACE/moved","action":{"RenameTo":"file:///WORKSPACE/there"},"fate":{"Accepted":{"decision":1798285637303197,"is_saved":true,"is_redone":false}},"news":"Accepted","is_known_as_edited":false,"is_in_flight":false,"has_moved":true}],"pending":5}');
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
INSERT INTO "runs" VALUES('r83fba6b4fb27','ca7ce8a184483','agent',1798285637295,1798285637310,'done',NULL);
INSERT INTO "runs" VALUES('rd6792050e050','ca7ce8a184483','agent',1798285637313,1798285637336,'done',NULL);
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
INSERT INTO "tool_calls" VALUES('r83fba6b4fb27',1798285637304,'edit_file',0,NULL);
INSERT INTO "tool_calls" VALUES('r83fba6b4fb27',1798285637306,'edit_file',0,NULL);
INSERT INTO "tool_calls" VALUES('r83fba6b4fb27',1798285637306,'edit_file',0,NULL);
INSERT INTO "tool_calls" VALUES('r83fba6b4fb27',1798285637306,'edit_file',0,NULL);
INSERT INTO "tool_calls" VALUES('rd6792050e050',1798285637319,'edit_file',0,NULL);
INSERT INTO "tool_calls" VALUES('rd6792050e050',1798285637319,'edit_file',0,NULL);
INSERT INTO "tool_calls" VALUES('rd6792050e050',1798285637320,'write_file',0,NULL);
INSERT INTO "tool_calls" VALUES('rd6792050e050',1798285637323,'move_file',1,NULL);
INSERT INTO "tool_calls" VALUES('rd6792050e050',1798285637323,'delete_file',0,NULL);
INSERT INTO "tool_calls" VALUES('rd6792050e050',1798285637323,'move_file',0,NULL);
CREATE INDEX conversations_by_workspace ON conversations (workspace, updated);
CREATE INDEX runs_by_conversation ON runs (conversation);
CREATE INDEX model_calls_by_run ON model_calls (run);
CREATE INDEX tool_calls_by_run ON tool_calls (run);
COMMIT;
PRAGMA user_version = 2;
