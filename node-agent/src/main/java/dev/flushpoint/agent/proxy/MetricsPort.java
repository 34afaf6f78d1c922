package dev.flushpoint.agent.proxy;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.flushpoint.dataplane.linux.SystemException;
import dev.flushpoint.dataplane.rules.Frontend;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.net.HttpURLConnection;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.URI;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** kube-proxy's unauthenticated HTTP port on this host. */
record MetricsPort(InetSocketAddress address, int timeoutMillis) {
    MetricsPort(InetSocketAddress address) {
        this(address, 2_000);
    }

    /** The same port, with a longer timeout for the slow answers of a busy node. */
    MetricsPort patient() {
        return new MetricsPort(address, 10_000);
    }

    boolean answers(String path) {
        try {
            text(path);
            return true;
        } catch (SystemException e) {
            return false;
        }
    }

    /** The server answered, with a status other than 200. */
    static final class NotServed extends IOException {
        private static final long serialVersionUID = 1L;

        NotServed(int status) {
            super("the status is " + status);
        }
    }

    /** @throws SystemException if there is no 200 answer */
    <T> T get(String path, Function<Stream<String>, T> reader) {
        try {
            HttpURLConnection connection = (HttpURLConnection) URI.create("http://" + Frontend.format(address) + path)
                    .toURL()
                    .openConnection(Proxy.NO_PROXY);
            connection.setConnectTimeout(timeoutMillis);
            connection.setReadTimeout(timeoutMillis);
            connection.setInstanceFollowRedirects(false);
            int status = connection.getResponseCode();
            if (status != HttpURLConnection.HTTP_OK) {
                connection.disconnect();
                throw new NotServed(status);
            }
            try (BufferedReader body = new BufferedReader(new InputStreamReader(connection.getInputStream(), UTF_8))) {
                return reader.apply(body.lines());
            } catch (UncheckedIOException e) {
                throw e.getCause();
            }
        } catch (IOException e) {
            throw new SystemException("GET " + path + " at " + Frontend.format(address), e);
        }
    }

    String text(String path) {
        return get(path, lines -> lines.collect(Collectors.joining("\n")));
    }
}
