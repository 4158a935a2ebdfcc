// boardgame.io on loopback, with its in-memory store. Prints its port, and ends with its input.
const { Server, SocketIO } = require("boardgame.io/server");
const { game } = require("./game");

delete process.env.FLATFILE_DIR;
process.stdin.on("end", () => process.exit()).resume();
// No heartbeats: the bots would take the time for which both are frozen for a lost connection.
const transport = new SocketIO({ socketOpts: { pingInterval: 3_600_000 } });
Server({ games: [game], origins: false, transport })
  .run({ port: { host: "127.0.0.1", port: 0 } })
  .then(({ appServer }) => console.log(appServer.address().port));
