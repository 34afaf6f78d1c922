package dev.flushpoint.diagnosis.request;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.diagnosis.DiagnosisSpec;
import io.fabric8.kubernetes.api.model.IntOrString;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What a user asks a diagnosis about.
 *
 * @param text as it was written
 * @param namespace set if it was written as NAMESPACE/SERVICE
 * @param host a Service's name, a DNS name with its final dot if it has one, or an address
 * @param path with its query; null if no request is to be sent
 * @param scheme http or https for a URL
 */
public record Target(
        String text,
        Form form,
        @Nullable String namespace,
        String host,
        @Nullable IntOrString port,
        @Nullable String path,
        @Nullable String scheme) {
    private static final int LONGEST = 2048;
    private static final Pattern SERVICE =
            Pattern.compile("(?:(?:svc|services?)/)?(?:([^/.:]*)/)?([^/.:\\[]+)(?::([-\\w]+))?");
    private static final Pattern URL =
            Pattern.compile("(?:(\\w+)://)?(\\[[\\p{XDigit}:.]+]|[-\\w.]{1,254})(?::(\\d+))?([/?][^#]*)?(?:#.*)?");
    private static final String FORMS =
            "write SERVICE, NAMESPACE/SERVICE, a DNS name or an address, each with an optional :PORT, or a URL";

    /** How the host is written. */
    public enum Form {
        Service,
        Name,
        Address
    }

    public static Target ofService(String name, @Nullable String httpPath) {
        return new Target(name, Form.Service, null, name, null, httpPath == null ? null : path(httpPath), null);
    }

    /** @throws IllegalArgumentException with a message for the user */
    public static Target of(DiagnosisSpec spec) {
        return spec.target() == null ? ofService(spec.asked(), spec.httpPath()) : parse(spec.target(), spec.httpPath());
    }

    /** @throws IllegalArgumentException with a message for the user */
    public static Target parse(String written, @Nullable String httpPath) {
        String text = written.strip();
        require(text.length() <= LONGEST, "the target is longer than %d characters".formatted(LONGEST));
        require(
                !text.matches("[^/]*//[^/]*@.*|[^/]*@.*"),
                "leave the user and the password out of the URL: a diagnosis is stored, and sends no credentials");
        String given = httpPath == null ? null : path(httpPath);
        if (Addresses.parse(text).isPresent()) {
            return new Target(text, Form.Address, null, text.replaceAll("[\\[\\]]", ""), null, given, null);
        }
        Matcher service = SERVICE.matcher(text);
        if (service.matches()) {
            return new Target(
                    text, Form.Service, service.group(1), service.group(2), port(service.group(3)), given, null);
        }
        Matcher url = URL.matcher(text);
        require(url.matches(), "'%s' is no target: %s".formatted(text, FORMS));
        String scheme =
                url.group(1) != null ? url.group(1).toLowerCase(Locale.ROOT) : url.group(4) != null ? "http" : null;
        require(
                scheme == null || scheme.matches("https?"),
                "only http and https URLs are requested: write HOST:PORT to test the connection");
        String own = requireNonNullElse(url.group(4), "/");
        require(given == null || own.equals("/"), "the URL has a path already: leave out --http-path");
        String host = url.group(2).replaceAll("[\\[\\]]", "").toLowerCase(Locale.ROOT);
        Form form = Addresses.parse(host).isPresent() ? Form.Address : Form.Name;
        require(
                form == Form.Address || host.matches("([-\\w]{1,63}\\.)*[-\\w]*[-a-z_][-\\w]*\\.?"),
                "'%s' is neither a DNS name nor an address".formatted(host));
        String number = url.group(3) != null || scheme == null ? url.group(3) : scheme.equals("https") ? "443" : "80";
        return new Target(
                text,
                form,
                null,
                host,
                port(number),
                given != null || scheme == null ? given : path(own.startsWith("?") ? "/" + own : own),
                scheme);
    }

    private static @Nullable IntOrString port(@Nullable String text) {
        if (text == null || !text.matches("\\d+")) {
            return text == null ? null : new IntOrString(text);
        }
        int number = text.length() > 5 ? 0 : Integer.parseInt(text);
        require(number >= 1 && number <= 65_535, "the port %s is not from 1 to 65535".formatted(text));
        return new IntOrString(number);
    }

    /** A controller would resolve {@code ..}, and could then send the request to another Service than its route's. */
    private static String path(String written) {
        require(written.startsWith("/"), "the path '%s' must begin with /".formatted(written));
        try {
            URI uri = new URI("http://host" + written);
            require(!uri.getPath().matches("(?s).*(/\\.\\.([/;].*)?|\\\\.*)"), "write the path without .. and \\");
            String ascii = uri.toASCIIString().substring("http://host".length()).replaceFirst("#.*", "");
            require(ascii.length() <= LONGEST, "the path is longer than %d characters".formatted(LONGEST));
            return ascii;
        } catch (URISyntaxException e) {
            throw new IllegalArgumentException(
                    "the path has a character that a URL may not have (%s): percent-encode it".formatted(e.getReason()),
                    e);
        }
    }

    private static void require(boolean condition, String otherwise) {
        if (!condition) {
            throw new IllegalArgumentException(otherwise);
        }
    }

    public boolean tls() {
        return "https".equals(scheme);
    }

    public @Nullable Integer portNumber() {
        return port == null ? null : port.getIntVal();
    }

    /** The host without a final dot. */
    public String name() {
        return host.replaceFirst("\\.$", "");
    }

    /** The value of the Host header. */
    public String authority() {
        int usual = tls() ? 443 : 80;
        return Addresses.withPort(name(), requireNonNullElse(portNumber(), usual))
                .replaceFirst(":" + usual + "$", "");
    }

    /** The decoded path without its query, as routes match it. */
    public String routedPath() {
        return URI.create("http://host" + requireNonNullElse(path, "/"))
                .normalize()
                .getPath();
    }
}
