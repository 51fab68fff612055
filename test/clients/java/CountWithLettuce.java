import io.lettuce.core.RedisClient;
import io.lettuce.core.TransactionResult;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.api.sync.RedisCommands;
import io.lettuce.core.codec.StringCodec;
import io.lettuce.core.output.IntegerOutput;
import io.lettuce.core.protocol.CommandArgs;
import io.lettuce.core.protocol.ProtocolKeyword;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.ExecutionException;

/** Counts against reckon with Lettuce, and prints what came back. */
final class CountWithLettuce {
  private static final int PIPELINED = 1000;
  private static final ProtocolKeyword ADD = () -> "RK.ADD".getBytes(StandardCharsets.US_ASCII);

  private CountWithLettuce() {}

  public static void main(String[] args) throws ExecutionException, InterruptedException {
    try (RedisClient client = RedisClient.create(System.getenv("RECKON_URL"));
        StatefulRedisConnection<String, String> connection = client.connect()) {
      RedisCommands<String, String> redis = connection.sync();
      System.out.println("count " + redis.incrby("views", 5) + " " + redis.incr("views"));
      System.out.println("hash " + redis.hincrby("article", "likes", 2) + " " + redis.hgetall("article").size());

      for (int i = 1; i < PIPELINED; i++) {
        connection.async().incr("piped");
      }
      System.out.println("pipeline " + connection.async().incr("piped").get());

      redis.multi();
      redis.decr("stock");
      redis.incr("sold");
      TransactionResult replies = redis.exec();
      System.out.println("transaction " + replies.<Long>get(0) + " " + replies.<Long>get(1));

      System.out.println("retry " + addOrder(redis) + " " + addOrder(redis));
    }
  }

  private static Long addOrder(RedisCommands<String, String> redis) {
    var arguments = new CommandArgs<>(StringCodec.UTF8).addKey("orders").add(3).add("ID").add("order-1");
    return redis.dispatch(ADD, new IntegerOutput<>(StringCodec.UTF8), arguments);
  }
}
