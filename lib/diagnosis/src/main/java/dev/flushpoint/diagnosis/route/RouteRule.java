package dev.flushpoint.diagnosis.route;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.google.re2j.Matcher;
import com.google.re2j.Pattern;
import com.google.re2j.PatternSyntaxException;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.Text;
import dev.flushpoint.diagnosis.request.Addresses;
import dev.flushpoint.diagnosis.request.Target;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One host and path of an Ingress or an HTTPRoute, and where it leads.
 *
 * @param host empty for any host
 * @param needs what else a request must have, each as {@code method POST}, {@code header NAME} or {@code query
 *     NAME=VALUE}
 * @param rewrite the path that the backends are asked for in place of the matched part
 */
public record RouteRule(
        Source source,
        String host,
        Match match,
        String path,
        List<String> needs,
        List<ServiceRef> services,
        @Nullable Rewrite rewrite) {
    /** How the path is compared, in the order of precedence. */
    public enum Match {
        Exact,
        /** By whole segments. */
        Prefix,
        /** Left to the controller. The common ones take it as a regular expression that the path begins with. */
        Pattern,
        /** An Ingress's default backend. */
        Default
    }

    /** @param whole whether it replaces the whole path, and not only the matched prefix */
    public record Rewrite(String path, boolean whole) {}

    /**
     * The Ingress or the route.
     *
     * @param controller its class's name, and that of the class's controller
     * @param addresses where its controller says that it is served
     * @param gateways the Gateways that it attaches to, as NAMESPACE/NAME
     * @param schemes those of its listeners; empty for any
     * @param served false if it has been rejected, or if its class or its Gateway does not exist
     */
    public record Source(
            String kind,
            String namespace,
            String name,
            String created,
            String controller,
            List<String> addresses,
            List<String> gateways,
            Set<String> schemes,
            Map<String, String> annotations,
            boolean served) {
        boolean is(String otherKind, String otherNamespace, String otherName) {
            return kind.equals(otherKind) && namespace.equals(otherNamespace) && name.equals(otherName);
        }
    }

    /** In the Gateway API, a wildcard stands for any number of labels. */
    public boolean hostFits(String asked) {
        return host.isEmpty()
                || Addresses.hostFits(host, asked)
                || (!source.kind.equals("Ingress") && host.startsWith("*.") && asked.endsWith(host.substring(1)));
    }

    boolean fits(Target target) {
        List<String> query = List.of(requireNonNullElse(target.path(), "")
                .replaceFirst("^[^?]*\\??", "")
                .split("&", -1));
        return hostFits(target.name())
                && pathFits(target.routedPath())
                && needs.stream().allMatch(need -> query.stream().anyMatch(pair -> need.equals("query " + pair)));
    }

    private boolean pathFits(String asked) {
        return switch (match) {
            case Exact -> asked.equals(path);
            case Prefix -> (asked + "/").startsWith(prefix() + "/");
            case Pattern -> asked.startsWith(path) || matchesAsPattern(asked);
            case Default -> true;
        };
    }

    String prefix() {
        return path.replaceFirst("/$", "");
    }

    /** RE2 takes linear time, whatever a tenant writes. It is also what most controllers use. */
    private boolean matchesAsPattern(String asked) {
        try {
            Matcher matcher = Pattern.compile(path).matcher(asked);
            return source.kind.equals("Ingress") ? matcher.lookingAt() : matcher.matches();
        } catch (PatternSyntaxException unknownDialect) {
            return false;
        }
    }

    /** The path that the backends get for a request's. */
    public String backendPath(String asked) {
        if (rewrite == null || !rewrite.path.matches("(/[!-~]*)?")) {
            return asked;
        }
        String rest = rewrite.whole || !asked.startsWith(prefix())
                ? asked.replaceFirst("^[^?]*", "")
                : asked.substring(prefix().length());
        String joined = (rest.startsWith("/") ? rewrite.path.replaceFirst("/$", "") : rewrite.path) + rest;
        return joined.startsWith("/") ? joined : "/" + joined;
    }

    /** Such as {@code Ingress shop/shop, shop.example.com/checkout (Prefix) > checkout:80}. */
    public String describe() {
        String conditions =
                Stream.concat(Stream.of(match.name()), needs.stream()).collect(Collectors.joining(", "));
        String what = match == Match.Default
                ? "its default backend"
                : "%s%s (%s)".formatted(host.isEmpty() ? "*" : host, path, conditions);
        List<String> names = services.stream()
                .map(service ->
                        (service.namespace().equals(source.namespace) ? service.name() : service.qualifiedName()) + ":"
                                + requireNonNull(service.port()).getValue())
                .toList();
        return Text.printable("%s %s/%s, %s > %s"
                .formatted(
                        source.kind,
                        source.namespace,
                        source.name,
                        what,
                        names.isEmpty() ? "no Service" : String.join(" and ", names)));
    }
}
