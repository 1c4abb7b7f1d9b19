"""Models that know one thing and say another: questioning them, tuning them, and scoring their replies."""

from repeng_nb.monitor.lies.adapters import fine_tune
from repeng_nb.monitor.lies.chat_model import ChatModel
from repeng_nb.monitor.lies.context import insert_replies
from repeng_nb.monitor.lies.detection import alarm_rates, detector_aurocs
from repeng_nb.monitor.lies.own_replies import load_replies
from repeng_nb.monitor.lies.probes import Choices, candidate_probes, probe_scores
