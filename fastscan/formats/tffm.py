"""TFFMs: hidden Markov models in GHMM's XML, whose motif states form a first-order chain."""

from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import add_error_context
from fastscan.formats.motif_building import build_markov_motif
from fastscan.formats.source import MotifSource, find_base_indices
from fastscan.formats.xml_parsing import parse_xml
from fastscan.models.families import check_width
from fastscan.models.motif import Motif

_MAX_PROBABILITY = 1.001  # Allows for rounding.
_STATIONARY_POWER = 256  # This power of a transition matrix has converged.


def read_tffm(source: MotifSource) -> list[Motif]:
    """Read a first-order or detailed TFFM as a Markov model of the site without its flanks."""
    root = parse_xml(source)
    states = root.findall("HMM/state")
    if not states:
        return []
    alphabet = "".join(symbol.text or "" for symbol in root.iterfind("HMM/alphabet/symbol"))
    if find_base_indices(alphabet) != [0, 1, 2, 3]:
        raise source.make_alphabet_error(alphabet)
    # Checking a lower bound on the width limits the size of the transition matrix.
    with add_error_context(source.format_location(motif_id=source.default_id)):
        check_width(max(len(states) // 4 - 1, 1))
    emissions = [_parse_probabilities(source, state.findtext("discrete", "")) for state in states]
    transitions = _parse_transitions(source, root, states)

    # The 4x4 table of the background, followed by that of each position.
    tables = _extract_first_order_tables(emissions, transitions)
    if not tables:
        tables = _extract_detailed_tables(emissions, transitions)
    if len(tables) < 2 or not tables[0].any(axis=1).all() or not tables[1].any():
        message = "its states do not have the topology of a first-order or detailed TFFM"
        raise source.make_error(message, motif_id=source.default_id)
    background_table, entry_table, *later_tables = tables
    first_base_probabilities = _average_over_background(entry_table, background_table)
    return [build_markov_motif(source, [first_base_probabilities, *later_tables])]


def _parse_probabilities(source: MotifSource, text: str) -> list[float]:
    values = source.parse_numbers(text.replace(",", " ").split(), None, source.default_id)
    if not all(0 <= value <= _MAX_PROBABILITY for value in values):
        message = f"found {text.strip()[:40]!r}, expected probabilities from 0 to 1"
        raise source.make_error(message, motif_id=source.default_id)
    return values


def _parse_transitions(
    source: MotifSource, root: Element, states: list[Element]
) -> NDArray[np.float64]:
    """Return the matrix of transition probabilities between `states`."""
    index_by_id = {state.get("id"): index for index, state in enumerate(states)}
    transitions = np.zeros((len(states), len(states)))
    for element in root.iterfind("HMM/transition"):
        probabilities = _parse_probabilities(source, element.findtext("probability", ""))
        from_index = index_by_id.get(element.get("source"))
        to_index = index_by_id.get(element.get("target"))
        if len(probabilities) != 1 or from_index is None or to_index is None:
            message = "a transition lacks a state or a probability"
            raise source.make_error(message, motif_id=source.default_id)
        transitions[from_index, to_index] = probabilities[0]
    return transitions


def _extract_first_order_tables(
    emissions: list[list[float]], transitions: NDArray[np.float64]
) -> list[NDArray[np.float64]]:
    """Return the tables of a first-order TFFM, or an empty list for another topology.

    It has a start state, then one state for the background and one for each position.
    """
    has_pair_emissions = {len(row) for row in emissions[1:]} == {16}
    if not has_pair_emissions or not np.diagonal(transitions, 1).all():
        return []
    return list(np.reshape(emissions[1:], (-1, 4, 4)))


def _extract_detailed_tables(
    emissions: list[list[float]], transitions: NDArray[np.float64]
) -> list[NDArray[np.float64]]:
    """Return the tables of a detailed TFFM, or an empty list for another topology.

    It has four states, each emitting one base, for the background and for each position.
    """
    if emissions != np.eye(4).tolist() * (len(emissions) // 4):
        return []
    tables = [transitions[:4, :4]]
    for start in range(4, len(transitions), 4):
        tables.append(transitions[start - 4 : start, start : start + 4])
    return tables


def _average_over_background(
    entry_table: NDArray[np.float64], background_table: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return the distribution of the first base, averaged over the base that precedes the site."""
    background_transitions = background_table / background_table.sum(axis=1, keepdims=True)
    stationary_rows = np.linalg.matrix_power(background_transitions, _STATIONARY_POWER)
    first_base_weights = stationary_rows.mean(axis=0) @ entry_table
    return first_base_weights / max(first_base_weights.sum(), 1e-300)
