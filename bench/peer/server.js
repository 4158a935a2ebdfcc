// boardgame.io on loopback, with its in-memory store. Prints its port, and ends with its input.
const { Server } = require("boardgame.io/server");
const { game } = require("./game");

delete process.env.FLATFILE_DIR;
process.stdin.on("end", () => process.exit()).resume();
Server({ games: [game], origins: false })
  .run({ port: { host: "127.0.0.1", port: 0 } })
  .then(({ appServer }) => console.log(appServer.address().port));
