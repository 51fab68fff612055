// Counts against reckon with node-redis, and prints what came back.
import { log } from "node:console";
import { env } from "node:process";
import { createClient } from "redis";

const pipelined = 1000;

const client = await createClient({
  url: `redis://127.0.0.1:${env.RECKON_PORT}`,
  password: env.RECKON_TOKEN || undefined,
}).connect();

log("count", await client.incrBy("views", 5), await client.incr("views"));
log("hash", await client.hIncrBy("article", "likes", 2), Object.keys(await client.hGetAll("article")).length);

/** @type {number[]} Commands that are sent in one tick share a pipeline. */
const counts = await Promise.all(Array.from({ length: pipelined }, () => client.incr("piped")));
log("pipeline", counts.at(-1));

log("transaction", ...(await client.multi().decr("stock").incr("sold").exec()));

/** @type {() => Promise<unknown>} */
const add = () => client.sendCommand(["RK.ADD", "orders", "3", "ID", "order-1"]);
log("retry", await add(), await add());
await client.close();
