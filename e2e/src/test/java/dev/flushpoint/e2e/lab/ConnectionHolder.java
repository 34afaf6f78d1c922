package dev.flushpoint.e2e.lab;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.List;

/** A workload that opens a bounded number of connections to a lab address, and holds them until its input ends. */
public final class ConnectionHolder {
    private ConnectionHolder() {}

    public static Process start(String node, String ip, int port, long connections) throws IOException {
        return Lab.startJava(node, ConnectionHolder.class, ip, Integer.toString(port), Long.toString(connections));
    }

    public static void main(String[] arguments) throws IOException {
        InetSocketAddress target =
                new InetSocketAddress(InetAddress.ofLiteral(arguments[0]), Integer.parseInt(arguments[1]));
        List<SocketChannel> held = new ArrayList<>();
        for (int i = 0; i < Integer.parseInt(arguments[2]); i++) {
            held.add(SocketChannel.open());
            held.getLast().setOption(StandardSocketOptions.SO_LINGER, 0).configureBlocking(false);
            held.getLast().connect(target);
        }
        IO.readln();
        for (SocketChannel channel : held) {
            channel.close();
        }
    }
}
