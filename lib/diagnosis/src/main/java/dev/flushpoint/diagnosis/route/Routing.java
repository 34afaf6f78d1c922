package dev.flushpoint.diagnosis.route;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Text;
import dev.flushpoint.diagnosis.request.Addresses;
import dev.flushpoint.diagnosis.request.EditDistance;
import dev.flushpoint.diagnosis.request.Target;
import io.fabric8.kubernetes.api.model.Service;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What the Ingresses and routes do with one URL.
 *
 * @param selected the rule that takes it, if any does
 * @param rivals the rules of other objects with the same host and path, which lose to it
 * @param nearest the rules that do not take it, and come closest
 */
public record Routing(@Nullable RouteRule selected, List<RouteRule> rivals, List<RouteRule> nearest, RouteInput api) {
    private static final int NEAREST = 2;

    /** @param addresses where the client's request goes, if that is known */
    public static Routing of(Target target, List<String> addresses, List<RouteRule> rules, RouteInput api) {
        // Without a path, any of the host's rules will do to test the connection.
        List<RouteRule> fitting = rules.stream()
                .filter(rule -> target.path() == null ? rule.hostFits(target.name()) : rule.fits(target))
                .sorted(precedence(target, addresses))
                .toList();
        RouteRule first = fitting.isEmpty() ? null : fitting.getFirst();
        List<RouteRule> rivals = fitting.stream()
                .skip(1)
                .filter(rule -> isRival(rule, fitting.getFirst()))
                .limit(NEAREST)
                .toList();
        List<RouteRule> nearest = rules.stream()
                .filter(rule -> !fitting.contains(rule)
                        && (rule.hostFits(target.name())
                                || (first == null && EditDistance.alike(rule.host(), target.name()))))
                .filter(rule -> first == null
                        || (rule.prefix().length() > first.prefix().length()
                                && EditDistance.alike(rule.path(), beginning(target, rule))))
                .sorted(Comparator.comparingInt((RouteRule rule) ->
                                rule.hostFits(target.name()) ? 0 : EditDistance.distance(rule.host(), target.name()))
                        .thenComparingInt(rule -> EditDistance.distance(rule.path(), beginning(target, rule))))
                .limit(NEAREST)
                .toList();
        return new Routing(first, rivals, nearest, first == null ? api : api.only(first.source()));
    }

    private static boolean isRival(RouteRule rule, RouteRule first) {
        return !isCanary(rule)
                && rule.host().equals(first.host())
                && rule.match() == first.match()
                && rule.prefix().equals(first.prefix())
                && rule.needs().equals(first.needs())
                && rule.source().served()
                && rule.source().schemes().equals(first.source().schemes())
                && rule.source().controller().equals(first.source().controller())
                && !rule.services().equals(first.services());
    }

    /** ingress-nginx sends a share of another Ingress's requests to such a one. */
    private static boolean isCanary(RouteRule rule) {
        return "true".equals(rule.source().annotations().get("nginx.ingress.kubernetes.io/canary"));
    }

    /** As many of the path's segments as the rule has. */
    private static String beginning(Target target, RouteRule rule) {
        return Stream.of(target.routedPath().split("/", -1))
                .limit(rule.prefix().split("/", -1).length)
                .collect(Collectors.joining("/"));
    }

    /**
     * The Gateway API's order: the host, an exact path, the longest path, the other conditions, the oldest object, and
     * then the names. The Ingress specification has the same order as far as it goes, and leaves ties to the
     * controller.
     */
    private static Comparator<RouteRule> precedence(Target target, List<String> addresses) {
        return Comparator.comparing((RouteRule rule) -> !rule.source().served())
                .thenComparing(rule -> !rule.source().addresses().isEmpty()
                        && !addresses.isEmpty()
                        && addresses.stream()
                                .noneMatch(address ->
                                        Addresses.among(address, rule.source().addresses())))
                .thenComparing(rule -> !rule.source().schemes().isEmpty()
                        && !rule.source().schemes().contains(requireNonNullElse(target.scheme(), "http")))
                .thenComparing(rule -> rule.host().isEmpty() || rule.host().startsWith("*"))
                .thenComparingInt(rule -> -rule.host().length())
                .thenComparing(rule -> rule.match() != RouteRule.Match.Exact)
                .thenComparingInt(rule -> -rule.prefix().length())
                .thenComparing(RouteRule::match)
                .thenComparingInt(rule -> -rule.needs().size())
                .thenComparing(Routing::isCanary)
                .thenComparing(rule -> rule.source().created())
                .thenComparing(
                        rule -> rule.source().namespace() + "/" + rule.source().name());
    }

    /**
     * The selected Ingress's annotations, each as {@code KEY: VALUE}, with which a controller changes or refuses
     * requests.
     */
    public List<String> annotations() {
        return Optional.ofNullable(selected).stream()
                .flatMap(rule -> rule.source().annotations().entrySet().stream())
                .filter(each -> each.getKey().matches(".*(ingress|nginx|haproxy|konghq|contour).*/.*")
                        && !each.getKey().endsWith("/ingress.class"))
                .map(each -> Text.printable("%s: %.80s".formatted(each.getKey(), each.getValue())))
                .sorted()
                .toList();
    }

    /** Whether an annotation whose name ends so has this value, in any letter case. */
    public boolean annotated(Service service, String names, String values) {
        return Stream.concat(
                        Stream.ofNullable(selected).map(rule -> rule.source().annotations()),
                        Stream.of(service.getMetadata().getAnnotations()))
                .flatMap(all -> all.entrySet().stream())
                .anyMatch(each -> each.getKey().matches(".*[/.](" + names + ")")
                        && each.getValue().matches("(?i)" + values));
    }
}
