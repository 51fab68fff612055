// Counts against reckon with ioredis, and prints what came back.
import { log } from "node:console";
import { env } from "node:process";
import { Redis } from "ioredis";

/**
 * @param {import("ioredis").ChainableCommander} commands
 * @returns {Promise<unknown[]>} each command's reply, or its error
 */
async function replies(commands) {
  return ((await commands.exec()) ?? []).map(([error, reply]) => error ?? reply);
}

const redis = new Redis({ host: "127.0.0.1", port: Number(env.RECKON_PORT), password: env.RECKON_TOKEN || undefined });

log("count", await redis.incrby("views", 5), await redis.incr("views"));
log("hash", await redis.hincrby("article", "likes", 2), Object.keys(await redis.hgetall("article")).length);
log("pipeline", (await replies(redis.pipeline(Array.from({ length: 1000 }, () => ["incr", "piped"])))).at(-1));
log("transaction", ...(await replies(redis.multi().decr("stock").incr("sold"))));

const order = ["orders", 3, "ID", "order-1"];
log("retry", await redis.call("RK.ADD", order), await redis.call("RK.ADD", order));
await redis.quit();
