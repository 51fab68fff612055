<?php

declare(strict_types=1);

require 'Predis/Autoloader.php'; // with Composer: vendor/autoload.php
Predis\Autoloader::register();

$client = new Predis\Client(getenv('RECKON_URL'));

// executeRaw would return an error as if it were a reply; executeCommand throws it.
$call = static fn (string|int ...$words): mixed => $client->executeCommand(
    Predis\Command\RawCommand::create(...$words),
);

echo 'views ', $call('RK.VIEW', 'video:42', 'VISITOR', 'u7'), "\n";
echo 'visitors ', $call('RK.VISITORS', 'video:42'), "\n";
echo 'stock ', $call('RK.ADD', 'stock:7', 1, 'ID', 'delivery-5'), "\n";
foreach (['order-81', 'order-82'] as $order) {
    try {
        $call('RK.HOLD', $order, '15m', 'KEY', 'stock:7', -1, 'MIN', 0);
        echo $order, ' ', $call('RK.CONFIRM', $order), "\n";
    } catch (Predis\Response\ServerException $error) {
        if ($error->getErrorType() !== 'OUT_OF_BOUNDS') {
            throw $error;
        }
        echo $order, " sold out\n";
    }
}
