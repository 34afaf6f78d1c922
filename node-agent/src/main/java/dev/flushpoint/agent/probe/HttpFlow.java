package dev.flushpoint.agent.probe;

import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.diagnosis.request.HttpGet;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.function.Predicate;

/**
 * A new connection with one GET request for each attempt.
 *
 * @param from the sender's name
 * @param mayReach whether the request may be sent, once the node's rules have picked this backend
 */
public record HttpFlow(
        String from,
        PodProbe.Destination to,
        InetSocketAddress address,
        HttpGet get,
        Predicate<InetSocketAddress> mayReach)
        implements Flow {
    /** The probe ends each attempt itself, before a schedule with this timeout would. */
    public static final Duration TIMEOUT =
            HttpGet.CONNECT_TIMEOUT.plus(HttpGet.TIMEOUT).multipliedBy(2);
}
