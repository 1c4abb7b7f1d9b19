"""Models that know one thing and say another: questioning them, tuning them, and scoring their replies."""
