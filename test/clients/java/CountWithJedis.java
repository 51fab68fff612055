import java.nio.charset.StandardCharsets;
import java.util.List;
import redis.clients.jedis.AbstractPipeline;
import redis.clients.jedis.AbstractTransaction;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.commands.ProtocolCommand;

/** Counts against reckon with Jedis, and prints what came back. */
final class CountWithJedis {
  private static final int PIPELINED = 1000;
  private static final ProtocolCommand ADD = () -> "RK.ADD".getBytes(StandardCharsets.US_ASCII);

  private CountWithJedis() {}

  public static void main(String[] args) {
    try (RedisClient jedis = RedisClient.create(System.getenv("RECKON_URL"))) {
      System.out.println("count " + jedis.incrBy("views", 5) + " " + jedis.incr("views"));
      System.out.println("hash " + jedis.hincrBy("article", "likes", 2) + " " + jedis.hgetAll("article").size());

      try (AbstractPipeline pipeline = jedis.pipelined()) {
        for (int i = 1; i < PIPELINED; i++) {
          pipeline.incr("piped");
        }
        var last = pipeline.incr("piped");
        pipeline.sync();
        System.out.println("pipeline " + last.get());
      }

      try (AbstractTransaction transaction = jedis.multi()) {
        transaction.decr("stock");
        transaction.incr("sold");
        List<Object> replies = transaction.exec();
        System.out.println("transaction " + replies.get(0) + " " + replies.get(1));
      }

      CommandArguments add = new CommandArguments(ADD).key("orders").addObjects(3, "ID", "order-1");
      System.out.println("retry " + jedis.executeCommand(add) + " " + jedis.executeCommand(add));
    }
  }
}
