package dev.flushpoint.diagnosis.probe;

import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.PodProbe.Destination;
import dev.flushpoint.api.diagnosis.Requests;
import dev.flushpoint.api.diagnosis.Requests.Ending;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.Request;
import dev.flushpoint.diagnosis.request.HttpGet;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Some of a diagnosis's requests, and how they ended. */
public record Tally(List<Requests> all) {
    private static Tally of(Stream<Requests> requests) {
        return new Tally(
                requests.filter(sent -> sent.ending() != Ending.Withheld).toList());
    }

    /** Those of the agents, less the ones to a backend that has left since. */
    public static Stream<Requests> ofAgents(DiagnosisInput input) {
        Stream<Requests> own = input.answers().values().stream()
                .flatMap(answer -> answer.requests().stream())
                .filter(sent -> sent.to() != Destination.Backend || input.isReadyBackend(sent.address()));
        return Stream.concat(
                Optional.ofNullable(input.request().controller()).stream()
                        .flatMap(controller -> controller.requests().stream())
                        .filter(sent -> sent.from() != null),
                own);
    }

    public static Tally toBackends(DiagnosisInput input) {
        return of(ofAgents(input).filter(sent -> sent.to() == Destination.Backend));
    }

    /** The agents' requests to the Service's own addresses, or to the ingress controller's. */
    public static Tally throughService(DiagnosisInput input) {
        return of(ofAgents(input).filter(sent -> sent.to() != Destination.Backend));
    }

    /** The requests that are most like the client's. */
    public static Tally ofClient(DiagnosisInput input) {
        Request request = input.request();
        if (!request.fromOutside().isEmpty()) {
            return new Tally(request.fromOutside());
        }
        boolean direct = request.inside() && input.found() != null && (!request.translated() || input.headless());
        return direct ? toBackends(input) : throughService(input);
    }

    public int count() {
        return all.stream().mapToInt(Requests::count).sum();
    }

    public boolean isEmpty() {
        return all.isEmpty();
    }

    public Tally only(Predicate<Requests> which) {
        return of(all.stream().filter(which));
    }

    public Tally failed() {
        return only(Requests::failed);
    }

    public boolean works() {
        return !isEmpty() && failed().isEmpty();
    }

    public boolean any(Predicate<Requests> test) {
        return !only(test).isEmpty();
    }

    public boolean every(Predicate<Requests> test) {
        return !isEmpty() && all.stream().allMatch(test);
    }

    public boolean has(Integer... statuses) {
        return all.stream().map(Requests::status).anyMatch(List.of(statuses)::contains);
    }

    /** Such as {@code 504 or no answer within 3s}. */
    public String endings() {
        return all.stream().map(Tally::ending).distinct().limit(3).collect(Collectors.joining(" or "));
    }

    public static String ending(Requests sent) {
        return switch (sent.ending()) {
            case Answered -> sent.status() + (sent.redirectLoop() ? " to the same URL" : "");
            case Connected -> "a connection";
            case Withheld -> "not sent";
            case Unreachable -> "no route";
            case Refused -> "a refusal";
            case ConnectTimedOut -> "a timeout at connecting";
            case TlsFailed -> "a failed TLS handshake";
            case TimedOut -> "no answer within " + Durations.format(HttpGet.TIMEOUT);
            case Closed -> "a connection closed before the answer";
            case NotHttp -> "an answer that is not HTTP";
            case OtherProtocol -> "the wrong protocol";
        };
    }

    /** Such as {@code 31 of 60 requests fail with 504}. */
    public String text(String noun) {
        return failed().isEmpty()
                ? "%s got %s".formatted(Text.count(count(), noun), endings())
                : "%d of %s fail with %s".formatted(failed().count(), Text.count(count(), noun), failed().endings());
    }
}
