package dev.flushpoint.cli.connection;

import static dev.flushpoint.cli.connection.Kubeconfig.variable;

import dev.flushpoint.cli.base.CliException;
import java.math.BigInteger;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import okhttp3.HttpUrl;

/** The proxy through which kubectl would reach a server. The username is empty if the proxy's URL has none. */
record ProxyServer(Proxy address, String username, String password) {
    private static final String FORM =
            "must have the form http://HOST:PORT or socks5://HOST:PORT, with or without USER:PASSWORD@";

    static Optional<ProxyServer> of(Fields cluster, HttpUrl server) {
        if (cluster.has("proxy-url")) {
            return Optional.of(parse(cluster.text("proxy-url")).orElseThrow(() -> cluster.refusal("proxy-url", FORM)));
        }
        String name = server.isHttps() ? "HTTPS_PROXY" : "HTTP_PROXY";
        String url = variable(name, name.toLowerCase(Locale.ROOT));
        if (url.isEmpty() || isExempt(server, variable("NO_PROXY", "no_proxy"))) {
            return Optional.empty();
        }
        return Optional.of(parse(url.contains("://") ? url : "http://" + url)
                .orElseThrow(() -> CliException.usage("%s %s.".formatted(name, FORM))));
    }

    private static Optional<ProxyServer> parse(String url) {
        Matcher parts = Pattern.compile("(?i)(http|socks5h?)://([^/]+)/?").matcher(url);
        if (!parts.matches()) {
            return Optional.empty();
        }
        boolean http = parts.group(1).equalsIgnoreCase("http");
        String port = http || parts.group(2).matches(".*:[0-9]+") ? "" : ":1080";
        return Optional.ofNullable(HttpUrl.parse("http://" + parts.group(2) + port))
                .map(parsed -> new ProxyServer(
                        new Proxy(
                                http ? Proxy.Type.HTTP : Proxy.Type.SOCKS,
                                new InetSocketAddress(parsed.host(), parsed.port())),
                        parsed.username(),
                        parsed.password()));
    }

    /** Go's rules for NO_PROXY. No name is looked up. */
    static boolean isExempt(HttpUrl server, String noProxy) {
        return server.host().equals("localhost")
                || literal(server.host()).filter(InetAddress::isLoopbackAddress).isPresent()
                || Stream.of(noProxy.toLowerCase(Locale.ROOT).split(","))
                        .map(String::strip)
                        .anyMatch(entry -> entry.equals("*") || matches(server, entry));
    }

    private static boolean matches(HttpUrl server, String entry) {
        Optional<InetAddress> address = literal(server.host());
        Matcher range = Pattern.compile("(.+)/([0-9]{1,3})").matcher(entry);
        if (range.matches()) {
            return address.isPresent()
                    && literal(range.group(1))
                            .filter(network -> contains(network, Integer.parseInt(range.group(2)), address.get()))
                            .isPresent();
        }
        Matcher withPort = Pattern.compile("(\\[.+]|[^:]+):([0-9]+)").matcher(entry);
        if (withPort.matches()) {
            return withPort.group(2).equals(String.valueOf(server.port())) && matches(server, withPort.group(1));
        }
        if (address.isPresent()) {
            return address.equals(literal(entry));
        }
        // A leading dot matches only the names below the domain.
        String domain = entry.startsWith("*.") ? entry.substring(1) : entry;
        return !domain.isEmpty()
                && ("." + server.host()).endsWith(domain.startsWith(".") ? domain : "." + domain)
                && !domain.equals("." + server.host());
    }

    private static boolean contains(InetAddress network, int prefixLength, InetAddress address) {
        int hostBits = network.getAddress().length * Byte.SIZE - prefixLength;
        BigInteger difference = new BigInteger(1, network.getAddress()).xor(new BigInteger(1, address.getAddress()));
        return network.getAddress().length == address.getAddress().length && difference.bitLength() <= hostBits;
    }

    static Optional<InetAddress> literal(String host) {
        try {
            return Optional.of(InetAddress.ofLiteral(host));
        } catch (IllegalArgumentException aName) {
            return Optional.empty();
        }
    }
}
